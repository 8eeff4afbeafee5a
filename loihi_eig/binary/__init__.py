"""The eigen-networks in binary spikes, from Lava's stock parts alone."""
