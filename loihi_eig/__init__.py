"""Spiking networks that learn generalised eigenvectors within the limits of Loihi 2."""
