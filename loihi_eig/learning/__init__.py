"""The host's part: one loop that presents the rows, and the controllers that steer the network."""
