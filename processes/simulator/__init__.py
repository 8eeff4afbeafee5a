"""Circuits on Lava, and on its CPU simulator."""
