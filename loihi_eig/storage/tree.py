"""A model as a tree of JSON values with arrays beside it, and back.

None, booleans, numbers and text stand for themselves. All else is ``{"type": …, "value": …}``.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from loihi_eig.processes.circuit import NeuronModel
from loihi_eig.storage.registry import BIT_GENERATORS, NEURONS, RECORDS

ROOT = "state"
PLAIN = (type(None), bool, int, float, str)
NUMBER_KINDS = "biufc"
RECORD_NAMES = {kind: name for name, kind in RECORDS.items()}
NEURON_NAMES = {model: name for name, model in NEURONS.items()}
MT19937_WORDS = 624


def fields_of(record: Any) -> dict[str, Any]:
    """What a registered object consists of. Its ``__getstate__`` leaves out what it rebuilds."""
    if isinstance(record, tuple):
        return record._asdict()  # type: ignore[attr-defined]
    if isinstance(record, BaseEstimator):  # scikit-learn's routing belongs to a pipeline
        return {key: value for key, value in vars(record).items() if key != "_metadata_request"}
    return getattr(record, "__getstate__", lambda: vars(record))()


def rows_of(model: NeuronModel) -> list[list[str]]:
    """What gives a neuron's saved numbers their meaning."""
    return [list(names) for names in (model.compartments, model.registers, model.constants)]


class Encoder:
    """Collects ``arrays``, each under its path in the tree."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.seen: dict[int, tuple[str, object]] = {}  # holds each object, so that its id lasts

    def node(self, item: Any, path: str = ROOT) -> Any:
        if type(item) in PLAIN:
            return item
        if id(item) in self.seen:
            return {"type": "same", "value": self.seen[id(item)][0]}
        if not (type(item) is tuple or isinstance(item, np.generic)):
            self.seen[id(item)] = path, item
        kind, value = self.describe(item, path)
        return {"type": kind, "value": value}

    def describe(self, item: Any, path: str) -> tuple[str, Any]:
        match item:
            case _ if type(item) in RECORD_NAMES:
                return RECORD_NAMES[type(item)], self.named(fields_of(item), path)
            case _ if type(item) in (list, tuple):
                parts = [self.node(part, f"{path}/{i}") for i, part in enumerate(item)]
                return type(item).__name__, parts
            case dict() if all(type(key) is str for key in item):
                return "dict", self.named(item, path)
            case np.ndarray() if item.dtype.kind in NUMBER_KINDS:
                self.arrays[path] = item.copy(order="K")
                return "array", path
            case np.ndarray() if item.ndim == 1 and all(isinstance(text, str) for text in item):
                return "names", item.tolist()
            case np.generic() if type(item.item()) in PLAIN:
                return "scalar", ["str" if isinstance(item, str) else item.dtype.name, item.item()]
            case type() if issubclass(item, np.number):
                return "dtype", np.dtype(item).name
            case slice():
                return "slice", self.node([item.start, item.stop, item.step], f"{path}/ends")
            case NeuronModel() if item in NEURON_NAMES:
                return "neuron", [NEURON_NAMES[item], *rows_of(item)]
            case np.random.Generator() if is_known(state := item.bit_generator.state):
                return "generator", self.named(state, path)
            case np.random.RandomState() if is_known(state := item.get_state(legacy=False)):
                return "random_state", self.named(state, path)
        raise TypeError(
            f"A model cannot be saved with a {type(item).__name__} at {path}. A file holds only "
            "plain data and the types in loihi_eig.storage.registry."
        )

    def named(self, items: Mapping[str, Any], path: str) -> dict[str, Any]:
        return {key: self.node(item, f"{path}/{key}") for key, item in items.items()}


def is_known(state: Mapping[str, Any]) -> bool:
    return state["bit_generator"] in BIT_GENERATORS


class Decoder:
    """Builds only registered types, and fills their fields without running their constructors."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.arrays = arrays
        self.built: dict[str, Any] = {}

    def item(self, node: Any, path: str = ROOT) -> Any:
        if type(node) in PLAIN:
            return node
        item = self.built[path] = self.build(node["type"], node["value"], path)
        return item

    def build(self, kind: str, value: Any, path: str) -> Any:
        match kind:
            case _ if kind in RECORDS:
                return self.record(RECORDS[kind], value, path)
            case "same":
                return self.built[value]
            case "list" | "tuple":
                parts = [self.item(part, f"{path}/{i}") for i, part in enumerate(value)]
                return parts if kind == "list" else tuple(parts)
            case "dict":
                return self.named(value, path)
            case "array" if (array := self.arrays[value]).dtype.kind in NUMBER_KINDS:
                return np.require(array, array.dtype.newbyteorder("="), "W")
            case "names":
                return np.array(value, object)
            case "scalar":
                return np.dtype(value[0]).type(value[1])
            case "dtype" if np.dtype(value).kind in NUMBER_KINDS:
                return np.dtype(value).type
            case "slice":
                return slice(*self.item(value, f"{path}/ends"))
            case "neuron" if value[0] in NEURONS and value[1:] == rows_of(NEURONS[value[0]]):
                return NEURONS[value[0]]
            case "generator":
                state = self.named(value, path)
                generator = np.random.Generator(bit_generator_for(state))
                generator.bit_generator.state = state
                return generator
            case "random_state":
                state = self.named(value, path)
                random_state = np.random.RandomState(bit_generator_for(state))
                random_state.set_state(state)
                return random_state
        raise ValueError(f"{path} is an unknown {kind!r}")

    def record(self, kind: Any, fields: dict[str, Any], path: str) -> Any:
        if issubclass(kind, tuple):
            return kind(**self.named(fields, path))
        record = self.built[path] = object.__new__(kind)
        vars(record).update(self.named(fields, path))
        return record

    def named(self, nodes: dict[str, Any], path: str) -> dict[str, Any]:
        return {key: self.item(node, f"{path}/{key}") for key, node in nodes.items()}


def bit_generator_for(state: dict[str, Any]) -> np.random.BitGenerator:
    if not 0 <= state["state"].get("pos", 0) <= MT19937_WORDS:  # NumPy would read past its words
        raise ValueError("a random generator's position is out of range")
    return BIT_GENERATORS[state["bit_generator"]](0)
