"""The host's part for OjaNeuron, NonnegativeSM and STDPNeuron."""
