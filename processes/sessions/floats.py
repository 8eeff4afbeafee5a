"""The reference back end: each layer's float step, compiled."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

from loihi_eig.processes.circuit import READ_EVERY, Integers
from loihi_eig.processes.emulator.cache import load_kernel
from loihi_eig.processes.fixed_point import njit
from loihi_eig.processes.layer import Layer, Settings, Values
from loihi_eig.processes.network import ByLayer, Network
from loihi_eig.processes.sessions.base import N_SIGNALS, SIGNAL_ROWS, Session
from loihi_eig.processes.state import Tree
from loihi_eig.reference.arrays import Floats

ANY_ORDER = {"reassoc", "contract"}  # of a sum's terms, which lets it use vectors
OF_A_SAMPLE = {"x": "samples[t]", "target": "gates[t, 0]", "background": "gates[t, 1]"}

LOOP = '''\
"""A loop over samples, written by loihi_eig.processes.sessions.floats."""

from numba import njit

from loihi_eig.processes.emulator.jit import borrowed
from loihi_eig.processes.emulator.transport import add, copy


@njit(cache=True, nogil=True)
def run(samples, gates, signals, seen, {parameters}):
{borrowed}
    for t in range(len(samples)):
        {returned} = step({arguments})
{copies}
        if (seen + t + 1) % {read_every} == 0:
            pass
{sums}
'''


class FloatSession(Session):
    def __init__(self, network: Network, first: ByLayer) -> None:
        self.network, self.presented = network, 0
        self.values = {name: copied(values) for name, values in first.items()}
        variables, output = network.output.variables(), first[network.output.name]
        self.sums = {s: np.zeros(W.shape) for s, W in output.items() if s not in variables}

    def tune(self, settings: dict[str, Settings], written: ByLayer, is_fresh: bool = False) -> None:
        self.settings, self.block_start = settings, self.presented
        for name, values in written.items():
            self.values[name] |= copied(values)
        for sums in self.sums.values():
            sums[:] = 0

    def run(self, samples: np.ndarray, gates: Integers) -> Floats:
        """No layer hears a later one, so each can take all of the samples in turn."""
        network = self.network
        views = [samples[:, view] for view in network.slices]
        for layer in network.inputs:
            if self.values[layer.name]:  # a relay changes nothing
                views[layer.view] = self.run_layer(layer, views[layer.view], gates, 1, {})[:, 0]
        inputs = views[0] if len(views) == 1 else np.hstack(views)
        signals = self.run_layer(network.output, inputs, gates, N_SIGNALS, self.sums)
        self.presented += len(samples)
        return self.with_output(signals)

    def run_layer(
        self, layer: Layer, samples: Floats, gates: Integers, rows: int, sums: Values
    ) -> Floats:
        known = self.settings[layer.name] | self.values[layer.name]
        names = [name for name in parameters_of(layer.step) if name not in OF_A_SAMPLE]
        arguments = [known[name] if name in known else getattr(layer, name) for name in names]
        arrays = (
            n for n, value in zip(names, arguments, strict=True) if isinstance(value, np.ndarray)
        )
        loop = compiled_loop(layer.step, layer.signals, tuple(sums), tuple(arrays))
        signals, samples = np.zeros((len(samples), rows, layer.size)), np.ascontiguousarray(samples)
        loop(samples, gates, signals, self.presented, *arguments, *sums.values())
        return signals

    def read(self, layer: Layer) -> Values:
        return copied(self.values[layer.name])

    def weight_sums(self) -> Values:
        return copied(self.sums)

    def state(self) -> Tree:
        return {
            "samples": self.presented,
            "block_start": self.block_start,
            "settings": self.settings,
            "values": self.values,
            "sums": self.sums,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.presented, self.block_start = state["samples"], state["block_start"]
        self.settings, self.values, self.sums = state["settings"], state["values"], state["sums"]


def copied(values: Values) -> Values:
    return {symbol: np.array(array, float, order="C") for symbol, array in values.items()}


@cache
def parameters_of(step: Any) -> list[str]:
    return list(inspect.signature(step).parameters)


@cache
def compiled_loop(
    step: Any, signals: tuple[str, ...], summed: tuple[str, ...], arrays: tuple[str, ...]
) -> Callable[..., None]:
    """It takes the step's parameters that stay the same for every sample, and then the sums."""
    parameters, borrowed = (
        parameters_of(step),
        ["samples", "signals", *(f"the_{a}" for a in arrays)],
    )
    names = [name for name in parameters if name not in OF_A_SAMPLE]
    source = LOOP.format(
        parameters=", ".join([f"the_{name}" for name in names] + [f"sum_{s}" for s in summed]),
        borrowed="\n".join(f"    {a} = borrowed({a})" for a in borrowed),
        returned=", ".join(signals),
        arguments=", ".join(OF_A_SAMPLE.get(name, f"the_{name}") for name in parameters),
        copies="\n".join(f"        copy(signals[t, {SIGNAL_ROWS[s]}:], {s})" for s in signals),
        read_every=READ_EVERY,
        sums="\n".join(f"            add(sum_{s}.ravel(), the_{s}.ravel())" for s in summed),
    )
    return load_kernel(source, {"step": jitted(step)})


@cache
def jitted(function: Any) -> Any:
    """A plain function, compiled together with the plain functions that it calls."""
    names = dict(function.__globals__)
    for name in function.__code__.co_names:
        callee = names.get(name)
        if isinstance(callee, FunctionType) and not callee.__module__.startswith("numpy"):
            names[name] = jitted(callee)
    twin = FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return njit(error_model="numpy", fastmath=ANY_ORDER, **options)(twin)
