"""The integer steps of the graded neurons: the twins of ``reference``."""
