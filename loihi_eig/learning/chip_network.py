"""The fixed-point back ends: choose each number's format, and read and write the synapses."""

import math
from functools import lru_cache
from itertools import chain

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.learning.encoder import SampleForm
from loihi_eig.learning.frozen_chip import FrozenChipNetwork
from loihi_eig.learning.hardware import Hardware, wire
from loihi_eig.learning.running_circuit import RunningCircuit
from loihi_eig.learning.schedule import PEAK_MARGIN, Pace
from loihi_eig.learning.weights import Weights, initial_whitening
from loihi_eig.processes import chip, limits
from loihi_eig.processes import principal_neurons as principal
from loihi_eig.processes.circuit import Circuit, Integers, State
from loihi_eig.processes.fixed_point import POST_MAX, PRE_MAX
from loihi_eig.processes.input_neurons import PULSE_BITS, gate_payload
from loihi_eig.processes.input_neurons import R as INPUT
from loihi_eig.processes.networks import Layout, Setting, eigen_circuit
from loihi_eig.processes.plasticity import (
    CARRY_BITS_MAX,
    COARSEST_HEBBIAN,
    Precision,
    exponent_above,
)

# The payload of 1.0, in bits. Each leaves a 24-bit dendritic sum room for the largest sample.
PLAIN_SIGNAL_BITS = (10,)
WHITENED_SIGNAL_BITS = (11, 9, 7)

WEIGHT_MARGIN = 1.3  # the same for a weight, on top of its jitter
JITTER_MARGIN = 4.0  # standard deviations
UNIT_MIN, FIRST_UNIT, UNIT_MAX = 3, 6, 10


class ChipNetwork(RunningCircuit):
    signal_unit = 2.0**principal.OUTPUT_BITS

    def __init__(self, layout: Layout, weights: Weights, hardware: Hardware) -> None:
        if hardware.update_every > 1 and not layout.ordered and len(layout.views) > 1:
            raise ValueError(
                f"update_every={hardware.update_every} needs a trace for M's decay, but two views "
                "with ordered=False leave none. Use ordered=True, or update_every=1."
            )
        self.layout, self.hardware = layout, hardware
        bits = WHITENED_SIGNAL_BITS if layout.whitened else PLAIN_SIGNAL_BITS
        self.form = SampleForm(np.int32, 2.0 ** bits[0], int(layout.gated))
        finest = hardware.precision(FIRST_UNIT, hebbian=-20)
        whitening = Precision.exact(layout.whitening_unit, -20)
        self.setting = Setting(bits, finest, finest, whitening, update_every=hardware.update_every)
        self.build()
        self.state = State.at_rest(self.circuit)
        wire(self.circuit, self.state)
        views = range(len(layout.views))
        self.forward = [layout.named("forward", view) for view in views]
        self.layers = [layout.whitening_names(view) for view in views]
        k = layout.n_outputs
        self.masks = {
            "lateral": np.tri(k, k, -1, dtype=bool) if layout.ordered else np.ones((k, k), bool)
        }
        self.reset(weights)

    def build(self) -> None:
        self.circuit, self.runner = checked_circuit(self.layout, self.setting), None

    @property
    def formats(self) -> dict[str, Precision]:
        """Of every projection that the host reads back."""
        return dict.fromkeys(self.forward, self.setting.forward) | {"lateral": self.setting.lateral}

    def units(self) -> dict[str, float]:
        formats = self.formats | dict.fromkeys(chain(*self.layers), self.setting.whitening)
        return {name: 2.0**precision.unit for name, precision in formats.items()}

    @property
    def registers(self) -> Integers:
        return self.state.arrays["principal.registers"]

    def write(self, name: str, values: Floats, precision: Precision) -> None:
        arrays, mask = self.state.arrays, self.masks.get(name, True)
        arrays[f"{name}.weights"][:], arrays[f"{name}.tags"][:] = precision.encode(values * mask)
        arrays[f"{name}.marks"][:] = precision.mark * mask

    def read(self, name: str, precision: Precision) -> Floats:
        arrays = self.state.arrays
        return precision.decode(arrays[f"{name}.weights"], arrays[f"{name}.tags"])

    def reset(self, weights: Weights) -> None:
        layout, setting = self.layout, self.setting
        unit = FIRST_UNIT
        self.setting = setting = setting._replace(
            forward=setting.forward._replace(unit=unit), lateral=setting.lateral._replace(unit=unit)
        )
        for view, channels in enumerate(layout.slices):
            self.write(self.forward[view], weights.forward[:, channels], setting.forward)
            for name in self.layers[view]:
                self.write(name, initial_whitening(layout, layout.views[view]), setting.whitening)
        self.write("lateral", weights.lateral, setting.lateral)
        self.registers[principal.R.gain] = 0
        self.registers[principal.R.activity] = 1 << principal.ACTIVITY_BITS
        self.input_peak = 4.0 if layout.whitened else min(4.0, 8 / math.sqrt(layout.views[0]))

    def weights(self) -> Weights:
        forward = np.hstack([self.read(name, self.setting.forward) for name in self.forward])
        lateral = self.read("lateral", self.setting.lateral) * self.masks["lateral"]
        return Weights(forward, lateral + self.layout.ordered * np.eye(len(lateral)))

    def weight_sums(self, reads: int) -> Weights:
        arrays, setting = self.state.arrays, self.setting
        forward = np.hstack([arrays[f"{name}.sums"] for name in self.forward])
        lateral = arrays["lateral.sums"] * 2.0**-setting.lateral.unit
        diagonal = reads * self.layout.ordered * np.eye(len(lateral))
        return Weights(forward * 2.0**-setting.forward.unit, lateral + diagonal)

    def tune(self, pace: Pace) -> None:
        """Start a block: fit the formats to the rates and to the sizes lately seen."""
        if self.setting.is_sparse:
            self.collect_lessons()
            pace = pace.thinned(self.setting.update_every)
        old, new = self.setting, self.choose_setting(pace)
        self.reformat(self.forward, old.forward, new.forward)
        self.reformat(["lateral"], old.lateral, new.lateral)
        self.reformat(list(chain(*self.layers)), old.whitening, new.whitening)
        self.setting = new
        self.set_neurons(pace)
        if new != old:
            self.build()

    def reformat(self, names: list[str], before: Precision, after: Precision) -> None:
        for name in names:
            if before[:3] != after[:3]:
                self.write(name, self.read(name, before), after)
            self.state.arrays[f"{name}.sums"][:] = 0

    def input_trace_shift(self) -> int:
        bits, peak = self.setting.signal_bits[-1], 0
        for view in range(len(self.layers)):
            peaks = self.state.arrays[f"{self.layout.presynaptic(view)}.registers"][INPUT.peak]
            peak, peaks[:] = max(peak, peaks.max()), 0
        self.input_peak = max(peak / 2**bits, self.input_peak * 0.95)
        return trace_shift(PEAK_MARGIN * self.input_peak * 2**bits)

    def whitening_formats(self, rate: float) -> tuple[int, Precision, int]:
        """The shift of W's pre-synaptic trace, P's format, and the bits in P's traces."""
        input_shift, whitening, trace_bits = self.input_trace_shift(), self.setting.whitening, 0
        if rate:
            # The finest traces whose product, pre · post/2, the tag can take without rounding.
            update = whitening.unit + exponent_above(rate) + 1
            trace_bits = min(max((update + CARRY_BITS_MAX) // 2, 0), 2)
            whitening = Precision.exact(whitening.unit, update - 2 * trace_bits)
            input_shift = self.setting.signal_bits[-1] - trace_bits
        return input_shift, whitening, trace_bits

    def precision(
        self,
        names: list[str],
        was: Precision,
        post: Floats,
        pre_bits: int,
        jitter: float,
        least: float = 0.0,
    ) -> Precision:
        """A format with room for the weights, and for any up to ``least``."""
        arrays = self.state.arrays
        size = max(np.abs(arrays[f"{name}.weights"]).max() for name in names) * 2.0**-was.unit
        room = max(WEIGHT_MARGIN * size + JITTER_MARGIN * jitter, least)
        unit = min(-exponent_above(room / was.largest), was.unit + 1, UNIT_MAX)
        pull = exponent_above(post.max() / POST_MAX) + pre_bits
        # While rates are high, a smaller unit keeps one sample's update inside the tag.
        unit = max(min(unit, max(COARSEST_HEBBIAN - pull, FIRST_UNIT)), UNIT_MIN)
        return self.hardware.precision(unit, pull + unit, has_gaps=names[0] in self.masks)

    def choose_setting(self, pace: Pace) -> Setting:
        layout, old, rates = self.layout, self.setting, pace.rates
        input_shift, whitening, trace_bits = self.whitening_formats(rates.whitening)
        output_shift = trace_shift(rates.output_limit * self.signal_unit)
        jitter = math.sqrt((rates.forward * pace.gain).max() / 2)
        forward = self.precision(
            self.forward,
            old.forward,
            rates.forward * rates.limits[0],
            input_shift - old.signal_bits[-1],
            jitter * (2 if layout.whitened else 1),
        )
        lateral = self.precision(
            ["lateral"],
            old.lateral,
            rates.lateral_speed * rates.forward * rates.limits[1],
            output_shift - principal.OUTPUT_BITS,
            jitter * (4 if layout.whitened else 1),
        )
        pulse = forward.pulse_for(2 * rates.forward.max())
        if not layout.ordered:
            pulse = max(pulse, lateral.pulse_for(0) - 1)
        return Setting(
            old.signal_bits,
            forward,
            lateral,
            whitening,
            learning=True,
            whitening_rate=rates.whitening,
            frozen_layers=rates.frozen_layers,
            pulse=pulse,
            trace_bits=trace_bits,
            input_trace_shift=input_shift,
            output_trace_shift=output_shift,
            activity_shift=-exponent_above(rates.activity),
            step=rates.settling,
            update_every=old.update_every,
        )

    def set_neurons(self, pace: Pace) -> None:
        """Give each principal neuron its gain, and its own rate as a gain on its traces."""
        R, registers, setting, rate = principal.R, self.registers, self.setting, pace.rates.forward

        def put(row: int, values: Floats, least: int = 0, most: int = chip.STATE_MAX) -> None:
            registers[row] = np.minimum(np.maximum(np.rint(values), least), most)

        old_gain = registers[R.gain].copy()
        put(R.gain, pace.gain * 2**principal.GAIN_BITS, least=1)
        if self.layout.ordered and old_gain.all():
            activity = registers[R.activity] * pace.rescaled * registers[R.gain] / old_gain
            put(R.activity, activity, most=principal.ACTIVITY_LIMIT)
        input_bits = setting.input_trace_shift - setting.signal_bits[-1]
        output_bits = setting.output_trace_shift - principal.OUTPUT_BITS
        put(R.forward_gain, rate * trace_gain(setting.forward, input_bits))
        put(
            R.lateral_gain,
            rate * pace.rates.lateral_speed * trace_gain(setting.lateral, output_bits),
        )
        decays = not (self.layout.whitened and self.layout.ordered)
        put(R.pulse_rate, rate * (decays * 2.0 ** (PULSE_BITS - setting.pulse)))

    def run(self, samples: Integers, gates: Integers) -> Integers:
        if self.layout.gated:
            samples[:, -1] = gate_payload(gates[:, 0], gates[:, 1])
        return self.present(samples)

    def whitening(self) -> list[list[Floats]]:
        unit = 2.0**self.layout.whitening_unit
        return [[self.state.arrays[f"{P}.weights"] / unit for P in view] for view in self.layers]

    def set_whitening(self, layer: int, views: list[Floats]) -> None:
        for names, P in zip(self.layers, views, strict=True):
            self.write(names[layer], P, self.setting.whitening)

    def frozen(self, weights: Weights) -> FrozenChipNetwork:
        return FrozenChipNetwork(self.layout, weights, self.whitening(), self.hardware)


@lru_cache(maxsize=256)  # a setting often comes back, and all fits of a size start alike
def checked_circuit(layout: Layout, setting: Setting) -> Circuit:
    circuit = eigen_circuit(layout, setting)
    limits.check(circuit)
    return circuit


def trace_gain(precision: Precision, pre_bits: int) -> float:
    """The gain on a post-synaptic trace that makes the rate 1."""
    bits = precision.unit + pre_bits - precision.hebbian
    return 2.0 ** (bits + principal.TRACE_GAIN_BITS - principal.OUTPUT_BITS)


def trace_shift(largest: float) -> int:
    return exponent_above(max(largest / PRE_MAX, 1))
