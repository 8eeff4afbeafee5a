"""Models on disk."""


class Saves:
    """The estimators' methods that save."""


def load() -> None:
    raise NotImplementedError
