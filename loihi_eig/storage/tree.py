"""A model's state as JSON with arrays beside it, and back.

None, booleans, numbers, text, lists and dicts stand for themselves. An array is
``{"$array": member}``, and a random generator ``{"$generator": …}`` or ``{"$random_state": …}``.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

ROOT = "state"
NUMBER_KINDS = "biufc"
BIT_GENERATORS = {"MT19937": np.random.MT19937, "PCG64": np.random.PCG64}
MT19937_WORDS = 624


def encoded(item: Any, arrays: dict[str, np.ndarray], path: str = ROOT) -> Any:
    """The item in JSON's types. Its arrays go into ``arrays``, each under its path in the tree."""
    match item:
        case np.generic():
            return encoded(item.item(), arrays, path)
        case None | bool() | int() | float() | str():
            return item
        case list() | tuple():
            return [encoded(part, arrays, f"{path}/{i}") for i, part in enumerate(item)]
        case dict() if all(isinstance(key, str) and key[:1] != "$" for key in item):
            return {key: encoded(part, arrays, f"{path}/{key}") for key, part in item.items()}
        case np.ndarray() if item.dtype.kind in NUMBER_KINDS:
            arrays[path] = item
            return {"$array": path}
        case np.random.Generator() if is_known(state := dict(item.bit_generator.state)):
            return {"$generator": encoded(state, arrays, path)}
        case np.random.RandomState() if is_known(state := dict(item.get_state(legacy=False))):
            return {"$random_state": encoded(state, arrays, path)}
    raise TypeError(
        f"A model cannot be saved with a {type(item).__name__} at {path}. A file holds only "
        "numbers, text, arrays, and lists and dicts of them."
    )


def is_known(state: Mapping[str, Any]) -> bool:
    return state["bit_generator"] in BIT_GENERATORS


def decoded(node: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    match node:
        case {"$array": member}:
            return numbers(arrays, member)
        case {"$generator": state}:
            return generator(decoded(state, arrays))
        case {"$random_state": state}:
            return random_state(decoded(state, arrays))
        case dict():
            return {key: decoded(part, arrays) for key, part in node.items()}
        case list():
            return [decoded(part, arrays) for part in node]
    return node


def numbers(arrays: Mapping[str, np.ndarray], member: str) -> np.ndarray:
    array = arrays[member]
    if array.dtype.kind not in NUMBER_KINDS:
        raise ValueError(f"{member} holds no numbers")
    return np.require(array, array.dtype.newbyteorder("="), "W")


def generator(state: dict[str, Any]) -> np.random.Generator:
    rng = np.random.Generator(bit_generator_for(state))
    rng.bit_generator.state = state
    return rng


def random_state(state: dict[str, Any]) -> np.random.RandomState:
    rng = np.random.RandomState(bit_generator_for(state))
    rng.set_state(state)
    return rng


def bit_generator_for(state: dict[str, Any]) -> np.random.BitGenerator:
    if not 0 <= state["state"].get("pos", 0) <= MT19937_WORDS:  # NumPy would read past its words
        raise ValueError("a random generator's position is out of range")
    return BIT_GENERATORS[state["bit_generator"]](0)
