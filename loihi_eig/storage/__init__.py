"""Models on disk."""


class Saves:
    """The estimators' methods that save."""
