"""A model, handed to other tools."""


class Exports:
    """The estimators' methods that export."""
