"""What a model is made of, and what it costs."""


class Reports:
    """The estimators' methods that report."""
