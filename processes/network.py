"""A network is a list of layers: input layers for each view, and then one output layer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from loihi_eig.processes.circuit import Circuit
from loihi_eig.processes.codes.graded import GradedCode
from loihi_eig.processes.hardware import Hardware
from loihi_eig.processes.layer import Frozen, InputLayer, Layer, Settings, Values
from loihi_eig.processes.layers.inputs import Relay, relay_neurons
from loihi_eig.processes.wiring import Port, Wiring
from loihi_eig.reference.arrays import Floats

ByLayer = dict[str, Values]


class Network:
    """A view that has no input layer gets relay neurons, unless the spikes are binary.

    In a ``contrasted`` network each sample counts in A or in B, and otherwise in both.
    """

    def __init__(self, layers: Sequence[Layer], contrasted: bool = False) -> None:
        *given, self.output = (replace(layer, contrasted=contrasted) for layer in layers)
        self.views = self.output.views
        self.slices = [slice(*ends) for ends in pairwise(self.output.edges.tolist())]
        self.scale_free = self.output.scale_free
        self.inputs = [layer for layer in given if isinstance(layer, InputLayer)]
        if len(self.inputs) < len(given) or isinstance(self.output, InputLayer):
            raise ValueError(
                "A network has one output layer, which comes last, and input layers before it. "
                f"These are {', '.join(type(layer).__name__ for layer in layers)}."
            )
        for view, n in enumerate(() if self.output.is_binary else self.views):
            if not any(layer.view == view for layer in self.inputs):
                self.inputs.append(Relay((n,), n, view=view, name=self.named("input", view)))
        self.layers: list[Layer] = [*self.inputs, self.output]

    def named(self, stem: str, view: int) -> str:
        return stem if len(self.views) == 1 else f"{stem}_{'xy'[view]}"

    def first_values(self, rng: np.random.Generator) -> ByLayer:
        return {layer.name: layer.weights(rng) | layer.variables() for layer in self.layers}

    def filters(self, weights: Mapping[str, Values]) -> Floats:
        """The output layer's filters, as they act on the samples."""
        filters = self.output.filters(weights[self.output.name]).copy()
        for layer in reversed(self.inputs):
            view = self.slices[layer.view]
            filters[:, view] = layer.through(filters[:, view], weights[layer.name])
        return filters

    def wire(
        self,
        hardware: Hardware,
        weights: Values,
        settings: Mapping[str, Settings],
        remembered: Mapping[str, Any],
        is_learning: bool,
    ) -> Wiring:
        """The circuit for one block. ``weights`` are the output layer's."""
        delays = [0] * len(self.views)
        for layer in self.inputs:
            delays[layer.view] += layer.delay
        steps = max(delays) + self.output.delay + 1
        bits = max(layer.input_bits for layer in self.layers)
        wiring = Wiring(hardware, is_learning, steps, bits, remembered)

        ports = [Port(None, v.stop - v.start, 0, bits, channel=v.start) for v in self.slices]
        for layer in self.inputs:
            wiring.layer = layer.name
            ports[layer.view] = layer.wire(wiring, [ports[layer.view]], {}, settings[layer.name])
        has_gate = is_learning and self.output.is_gated
        if has_gate:
            relay_neurons(wiring, "gate", 1, sum(self.views))
        wiring.layer, wiring.inputs = self.output.name, ports
        wiring.output = self.output.wire(wiring, ports, weights, settings[self.output.name])

        wiring.code = wiring.code or GradedCode(bits, wiring.output.bits, has_gate)
        assert wiring.output.population is not None
        wiring.circuit = Circuit(
            tuple(wiring.populations),
            tuple(wiring.projections),
            wiring.output.population,
            wiring.steps,
            epoch=1 if self.output.is_binary else wiring.steps,
            streamed=self.output.is_binary,
        )
        return wiring

    def behind(self, frozen: Frozen) -> "Network":
        """A frozen form of the output layer, behind the input layers of the views that it reads."""
        chosen = (layer for layer in self.inputs if layer.view in frozen.views)
        inputs = [replace(layer, view=frozen.views.index(layer.view)) for layer in chosen]
        return Network([*inputs, frozen.layer])

    def __deepcopy__(self, memo: object) -> "Network":
        return self
