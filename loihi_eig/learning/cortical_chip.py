"""The fixed-point back ends of the circuits with interneurons."""

import math
from collections.abc import Callable
from itertools import chain

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.learning.chip_network import (
    FIRST_UNIT,
    WHITENED_SIGNAL_BITS,
    ChipNetwork,
    trace_gain,
    trace_shift,
)
from loihi_eig.learning.cortical_weights import existing_loop, initial_loop, settled, with_total
from loihi_eig.learning.encoder import SampleForm
from loihi_eig.learning.frozen_chip import FrozenViews
from loihi_eig.learning.hardware import Hardware, wire
from loihi_eig.learning.schedule import Pace
from loihi_eig.learning.weights import Weights, initial_whitening
from loihi_eig.processes import chip, limits
from loihi_eig.processes.circuit import Integers, State
from loihi_eig.processes.cortical_networks import (
    PLAIN_TRACE_BITS,
    cortical_circuit,
    deflation,
    loop_masks,
)
from loihi_eig.processes.cortical_neurons import R
from loihi_eig.processes.input_neurons import PULSE_BITS
from loihi_eig.processes.networks import Layout, Setting
from loihi_eig.processes.plasticity import Precision
from loihi_eig.processes.principal_neurons import GAIN_BITS, OUTPUT_BITS
from loihi_eig.reference.interneurons import Loop

# Within one block a silent cell can wake, and its weights grow to this.
WAKING_WEIGHT = 1.5


class CorticalChipNetwork(ChipNetwork):
    """``setting.forward`` is the basal synapses' format, and ``apical`` the apical ones'."""

    def __init__(self, layout: Layout, weights: Weights, hardware: Hardware) -> None:
        self.layout, self.hardware = layout, hardware
        self.form = SampleForm(np.int32, 2.0 ** WHITENED_SIGNAL_BITS[0])
        self.apical = finest = hardware.precision(FIRST_UNIT, hebbian=-20)
        whitening = Precision.exact(layout.whitening_unit, -20)
        self.setting = Setting(WHITENED_SIGNAL_BITS, finest, finest, whitening)
        self.build()
        self.state = State.at_rest(self.circuit)
        wire(self.circuit, self.state)
        self.forward = [layout.named("forward", view) for view in range(2)]
        self.layers = [layout.whitening_names(view) for view in range(2 - layout.plain_apical)]
        self.masks = loop_masks(layout)
        self.reset(weights)

    def build(self) -> None:
        circuit = cortical_circuit(self.layout, self.setting, self.apical)
        self.circuit, self.runner = circuit, None
        limits.check(self.circuit)

    @property
    def formats(self) -> dict[str, Precision]:
        forward = dict(zip(self.forward, (self.setting.forward, self.apical), strict=True))
        loop = self.setting.lateral
        return forward | {n: deflation(loop) if n == "deflation" else loop for n in self.masks}

    def reset(self, weights: Weights) -> None:
        layout, setting = self.layout, self.setting
        forward, self.apical, lateral = (
            precision._replace(unit=FIRST_UNIT)
            for precision in (setting.forward, self.apical, setting.lateral)
        )
        self.setting = setting._replace(forward=forward, lateral=lateral)
        self.set_forward_weights(weights.forward)
        for name in self.masks:
            self.write(name, getattr(initial_loop(layout), name), self.formats[name])
        for names, n in zip(self.layers, layout.views, strict=False):
            for name in names:
                self.write(name, initial_whitening(layout, n), setting.whitening)
        self.input_peak = 4.0
        self.build()

    def forward_weights(self) -> Floats:
        return np.hstack([self.read(name, self.formats[name]) for name in self.forward])

    def set_forward_weights(self, forward: Floats) -> None:
        for name, channels in zip(self.forward, self.layout.slices, strict=True):
            self.write(name, forward[:, channels], self.formats[name])

    def settled(self, read: Callable[[str, Precision], Floats], reads: int) -> Weights:
        values = {name: read(name, precision) for name, precision in self.formats.items()}
        exists = existing_loop(self.layout)._asdict()
        loop = Loop(**{name: values.get(name, 0) * mask for name, mask in exists.items()})
        return settled(self.layout, np.hstack([values[name] for name in self.forward]), loop, reads)

    def weights(self) -> Weights:
        return self.settled(self.read, 1)

    def weight_sums(self, reads: int) -> Weights:
        arrays = self.state.arrays
        return self.settled(lambda name, form: arrays[f"{name}.sums"] * 2.0**-form.unit, reads)

    def tune(self, pace: Pace) -> None:
        old, formats = self.setting, self.formats
        self.choose_formats(pace)
        for name, precision in self.formats.items():
            self.reformat([name], formats[name], precision)
        self.reformat(list(chain(*self.layers)), old.whitening, self.setting.whitening)
        self.set_neurons(pace)
        if (self.setting, self.formats) != (old, formats):
            self.build()

    def pre_bits(self, input_shift: int) -> tuple[int, int]:
        """What one step of each view's trace is worth, as an exponent."""
        bits = input_shift - self.setting.signal_bits[-1]
        return bits, -PLAIN_TRACE_BITS if self.layout.plain_apical else bits

    def choose_formats(self, pace: Pace) -> None:
        layout, old, rates = self.layout, self.setting, pace.rates
        input_shift, whitening, trace_bits = self.whitening_formats(rates.whitening)
        output_shift = trace_shift(rates.output_limit * self.signal_unit)
        pull, pre_bits = rates.forward * rates.limits[0], self.pre_bits(input_shift)
        jitter = math.sqrt(2 * rates.forward.max())
        least = WAKING_WEIGHT * bool(layout.leak)
        basal = self.precision(self.forward[:1], old.forward, pull, pre_bits[0], jitter, least)
        loop = self.precision(
            list(self.masks),
            old.lateral,
            rates.forward * rates.output_limit,
            output_shift - OUTPUT_BITS,
            jitter,
            least,
        )
        if layout.plain_apical:  # its payloads are wide, so finer weights would overflow the sum
            largest = rates.output_limit * 2 ** old.signal_bits[0]
            least = chip.WEIGHT_MAX * largest / chip.STATE_MAX
        self.apical = self.precision(
            self.forward[1:], self.apical, pull, pre_bits[1], jitter, least
        )
        decaying = (loop, self.apical) if layout.plain_apical else (loop,)
        self.setting = old._replace(
            forward=basal,
            lateral=loop,
            whitening=whitening,
            whitening_rate=rates.whitening,
            frozen_layers=rates.frozen_layers,
            pulse=max(precision.pulse_for(rates.forward.max()) for precision in decaying),
            trace_bits=trace_bits,
            input_trace_shift=input_shift,
            output_trace_shift=output_shift,
        )

    def set_neurons(self, pace: Pace) -> None:
        setting, rate = self.setting, pace.rates.forward
        basal_bits, apical_bits = self.pre_bits(setting.input_trace_shift)
        output_bits = setting.output_trace_shift - OUTPUT_BITS

        def loop(rate: Floats) -> dict[int, Floats]:
            return {
                R.loop_gain: rate * trace_gain(setting.lateral, output_bits),
                R.pulse_rate: np.minimum(rate * 2.0**-setting.pulse, 1) * 2**PULSE_BITS,
            }

        interneurons = loop(rate * pace.rates.lateral_speed)
        pyramidal = loop(rate) | {
            R.gain: pace.gain * 2**GAIN_BITS,
            R.gain_a: rate * trace_gain(setting.forward, basal_bits),
            R.gain_b: rate * trace_gain(self.apical, apical_bits),
        }
        for population, settings in (("interneurons", interneurons), ("pyramidal", pyramidal)):
            registers = self.state.arrays[f"{population}.registers"]
            for row, values in settings.items():
                registers[row] = np.minimum(np.rint(values), chip.STATE_MAX)

    def run(self, samples: Integers, gates: Integers) -> Integers:
        return with_total(super().run(samples, gates)[:, R.output : R.error_b + 1].copy())

    def frozen(self, weights: Weights) -> FrozenViews:  # type: ignore[override]
        return FrozenViews(self.layout, weights, self.whitening(), self.hardware)
