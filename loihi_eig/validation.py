"""Checks of the user's settings and sizes. They run before anything in a model changes."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from loihi_eig.inputs.matrices import Matrix
from loihi_eig.processes.network import Network

BACKENDS = ("emulator", "reference", "lava", "loihi2")
CHANNELS_MAX = 16_384
WHITENED_CHANNELS_MAX = 1024  # in one view: a whitening layer has n² synapses
COMPONENTS_MAX = 512
REPLAY_MAX = 1024
MEMORY_MIN = 64


def same_length(first: Matrix, second: Matrix, names: str) -> None:
    if first.shape[0] != second.shape[0]:
        raise ValueError(
            f"{names} have inconsistent numbers of samples: {first.shape[0]} and "
            f"{second.shape[0]} rows. Give one row of each for every sample."
        )


def same_names(names: list[str] | None, expected: list[str], array: str, whose: str) -> None:
    """An array with no names is taken as it stands."""
    for column, (name, wanted) in enumerate(zip(names or (), expected, strict=False)):
        if name != wanted:
            raise ValueError(
                f"The feature names of {array} should match those that {whose}, but column "
                f"{column} is {name!r} and not {wanted!r}. Pass the same columns in the same order."
            )


def is_count(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1


def is_number(value: Any, least: float, most: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and least <= float(value) <= most


def check_settings(settings: dict[str, Any]) -> None:
    """Refuse the first setting that has no meaning."""
    rules = {
        "n_components": (lambda v: v is None or is_count(v), "a whole number from 1 up"),
        "backend": (lambda v: v in BACKENDS, "one of " + ", ".join(map(repr, BACKENDS))),
        "ordered": (lambda v: isinstance(v, bool | np.bool_), "True or False"),
        "ridge": (lambda v: is_number(v, 0, 100), "a number from 0 to 100"),
        "objective": (lambda v: isinstance(v, str) and v in ("cca", "rrr"), "'cca' or 'rrr'"),
        "min_correlation": (lambda v: is_number(v, 0, 1) and 0 < v < 1, "a number between 0 and 1"),
        "learning_rate": (lambda v: v == "auto" or is_number(v, 1e-9, 1), "'auto', or 1e-9 to 1"),
        "n_presentations": (lambda v: v == "auto" or is_count(v), "'auto', or a number of rows"),
        "replay": (
            lambda v: v == "auto" or (is_number(v, 0, REPLAY_MAX) and is_count(v + 1)),
            f"'auto', or a whole number from 0 to {REPLAY_MAX}",
        ),
        "memory": (
            lambda v: v in ("auto", "all") or (is_count(v) and MEMORY_MIN <= v <= 2**40),
            f"'auto', 'all', or a number of rows from {MEMORY_MIN}",
        ),
        "skip_glitches": (lambda v: isinstance(v, bool | np.bool_), "True or False"),
        "record_every": (lambda v: v is None or is_count(v), "None, or a number of rows"),
        "spikes": (lambda v: v in ("graded", "binary"), "'graded' or 'binary'"),
        "steps": (lambda v: v == "auto" or (is_count(v) and 4 <= v <= 256), "'auto', or 4 to 256"),
        "weight_bits": (lambda v: is_count(v) and 4 <= v <= 8, "a whole number from 4 to 8"),
        "carry": (lambda v: isinstance(v, bool | np.bool_), "True or False"),
        "update_every": (lambda v: is_count(v) and v in (1, 2, 4, 8), "1, 2, 4 or 8"),
        "threshold": (lambda v: is_number(v, 0, 1) and v < 1, "a number from 0 to below 1"),
        "a_plus": (lambda v: is_number(v, -4, 4), "a number from -4 to 4"),
        "a_minus": (lambda v: is_number(v, -4, 4), "a number from -4 to 4"),
        "tau_plus": (lambda v: is_number(v, 0.5, 120), "0.5 to 120 rows"),
        "tau_minus": (lambda v: is_number(v, 0.5, 120), "0.5 to 120 rows"),
    }
    for name, value in settings.items():
        if name in rules and not rules[name][0](value):
            raise ValueError(f"{name}={value!r} is not valid. Use {rules[name][1]}.")
    if settings.get("steps", "auto") != "auto" and settings.get("spikes") == "graded":
        raise ValueError(
            f"steps={settings['steps']} is the length of a sample in binary spikes, but "
            "spikes='graded'. Use spikes='binary', or steps='auto'."
        )


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name}={value!r} is not valid. Use {' or '.join(map(repr, choices))}.")


def check_count(k: int, views: tuple[int, ...], names: list[str]) -> None:
    for name, n in zip(names, views, strict=True):
        if k > n:
            raise ValueError(
                f"n_components={k}, but {name} has only {n} feature(s). Use {n} or fewer."
            )


def check_size(network: Network, names: list[str]) -> None:
    limit = WHITENED_CHANNELS_MAX if network.scale_free[0] else CHANNELS_MAX
    for name, n in zip(names, network.views, strict=True):
        if n > limit:
            raise ValueError(
                f"{name} has {n:,} channels, and the limit is {limit:,}. "
                "Choose fewer, or reduce them first."
            )
    if (k := network.output.size) > COMPONENTS_MAX:
        raise ValueError(f"n_components={k} is past the limit. Use {COMPONENTS_MAX} or fewer.")


def check_rank(k: int, rank: int, name: str, caveat: str = "", advice: str = "") -> None:
    if k > rank:
        remedy = f"Use {rank} or fewer." if rank else "Give rows that differ."
        raise ValueError(
            f"n_components={k}, but {name} varies in only {rank} directions{caveat}. {remedy}"
            + advice
        )
