"""The chip network: its description, its neurons and rules, and the two ways to run it."""
