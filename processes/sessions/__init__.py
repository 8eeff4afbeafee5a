"""A network that is running, in floats or in the integers of the chip."""
