"""Exact, float and quantised results side by side."""


def compare() -> None:
    raise NotImplementedError
