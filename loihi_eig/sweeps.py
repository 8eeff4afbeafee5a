"""Many fits at once."""


def sweep() -> None:
    raise NotImplementedError
