"""The learning network in binary spikes: present samples, and read and write the synapses."""

import math

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.binary import code
from loihi_eig.binary.formats import Demand, choose_forward, choose_lateral, timing_for
from loihi_eig.binary.frozen import FrozenBinaryNetwork
from loihi_eig.learning.encoder import SampleForm
from loihi_eig.learning.hardware import Hardware
from loihi_eig.learning.running_circuit import RunningCircuit
from loihi_eig.learning.schedule import Pace
from loihi_eig.learning.weights import Weights
from loihi_eig.processes import binary_eigen as eigen
from loihi_eig.processes import limits
from loihi_eig.processes.circuit import Integers, State
from loihi_eig.processes.networks import Layout

PLASTIC = ("forward", "lateral")
OUTPUT_RANGE = 3.5  # deviations, for a Gaussian output; more as the root of its kurtosis
GATED_RANGE = 4.5  # where outputs have a deviation of about 1
SILENT = 0.1  # the squared norm of a filter that has collapsed
SIGNALS = 5  # the rows of a graded neuron's signals: its output, two currents and two errors
OUTPUT, ERROR = 0, 3


class BinaryNetwork(RunningCircuit):
    signal_unit = 1.0
    form = SampleForm()

    def __init__(self, layout: Layout, weights: Weights, hardware: Hardware, seed: int) -> None:
        self.layout, self.hardware = layout, hardware
        self.timing = timing_for(int(hardware.steps), hardware.update_every)
        self.rng = np.random.default_rng(seed)
        k, self.input_range, self.n_clipped = layout.n_outputs, 1.0, 0
        self.variances = np.ones(k)
        self.histogram = np.zeros((k, self.timing.steps + 1), np.int64)  # of this block's counts
        self.tails = np.zeros((2, k))  # Σ y² and Σ y⁴, lately
        self.design(weights, np.full(k, 0.01))
        self.state = State.at_rest(self.circuit)
        for name in PLASTIC:  # at 0, a trace would stand for the most negative value
            for side, trace in zip(("pre", "post"), self.timing.traces, strict=True):
                self.state.arrays[f"{name}.{side}"][0] = -trace.offset
        self.reset(weights)

    @property
    def is_gated(self) -> bool:
        return self.layout.whitened

    @property
    def output_units(self) -> Floats:
        """The output that a neuron's full rate stands for."""
        return self.formats.input_range / self.formats.gains

    def design(self, weights: Weights, speeds: Floats) -> None:
        ranges = np.full_like(speeds, GATED_RANGE)
        if not self.is_gated:
            squares, fourths = self.tails
            ranges = OUTPUT_RANGE * np.sqrt(
                np.maximum(self.variances, fourths / (3 * squares + 1e-300))
            )
        demand = Demand(self.is_gated, speeds, self.variances, self.input_range, ranges)
        timing, hardware = self.timing, self.hardware
        self.formats = formats = choose_forward(
            weights.forward, demand, timing, hardware.weight_bits
        )
        lateral = choose_lateral(weights.lateral, formats, demand, timing, hardware)
        self.pathways = {"forward": formats.forward, "lateral": lateral}
        self.scales = {
            "forward": formats.scales[:, None],
            "lateral": formats.lateral_scales(lateral.weight_exp),
        }
        k, n = weights.forward.shape
        self.circuit = eigen.learning_circuit(n, k, timing.steps, **self.pathways)
        limits.check(self.circuit)
        self.runner = None

    def write(self, weights: Weights) -> None:
        arrays, formats, k = self.state.arrays, self.formats, self.layout.n_outputs
        below = np.tri(k, k, -1)
        for name, values in zip(PLASTIC, (weights.forward, weights.lateral * below), strict=True):
            precision = self.pathways[name].precision
            synapses = code.on_and_off(values * self.scales[name])
            if name == "forward":
                synapses += 2**precision.step * code.stagger(values.shape[1])
            arrays[f"{name}.weights"][:], arrays[f"{name}.tags"][:] = precision.encode(synapses)
            arrays[f"{name}.sums"][:] = 0
        if not self.is_gated:
            arrays["forward.marks"][:] = formats.marks[:, None]
        arrays["lateral.marks"][:] = self.pathways["lateral"].precision.mark * np.tile(below, 2)
        fixed = eigen.reset_weights(formats.resets) | eigen.interneuron_weights(k)
        for name, synapses in fixed.items():
            arrays[f"{name}.weights"][:] = synapses

    def reset(self, weights: Weights) -> None:
        self.tails[:] = 0
        self.state.arrays["forward.marks"][:] = eigen.GATE_UNIT
        self.design(weights, self.formats.speeds)
        self.write(weights)

    def in_real_units(self, synapses: dict[str, np.ndarray], reads: int) -> Weights:
        W, M = (code.difference(synapses[name]) / self.scales[name] for name in PLASTIC)
        return Weights(W, np.tril(M, -1) + reads * np.eye(len(M)))

    def weights(self) -> Weights:
        arrays = self.state.arrays
        synapses = {
            name: pathway.precision.decode(arrays[f"{name}.weights"], arrays[f"{name}.tags"])
            for name, pathway in self.pathways.items()
        }
        return self.in_real_units(synapses, 1)

    def weight_sums(self, reads: int) -> Weights:
        sums = {name: self.state.arrays[f"{name}.sums"] for name in PLASTIC}
        return self.in_real_units(sums, reads)

    def tune(self, pace: Pace) -> None:
        """Start a block: fit the gains and formats to the rates and to the sizes lately seen."""
        weights, resets = self.weights(), self.formats.resets
        if self.is_gated:  # nothing pulls M back to I under this rule, and the filters stay
            weights = Weights(settled(weights), np.eye(len(resets)))
        squares = np.outer(self.output_units, np.linspace(-1, 1, self.timing.steps + 1)) ** 2
        self.tails = self.tails / 2 + (self.histogram * [squares, squares**2]).sum(axis=2)
        self.n_clipped, self.histogram[:] = self.saturations()["output"], 0
        self.variances = 1 / pace.gain
        self.design(weights, pace.rates.forward * (1 if self.is_gated else pace.gain))
        self.write(weights)
        # What a neuron holds of one spike would be many spikes under a smaller reset.
        for array in self.state.arrays["output.registers"], self.state.arrays["output.dendrites"]:
            array[0] = array[0] * np.minimum(self.formats.resets / resets, 1)

    @property
    def rates(self) -> Floats:
        """Each output's η a sample, as the rule's constants have rounded it."""
        speeds = self.formats.speeds / self.hardware.update_every
        return speeds if self.is_gated else speeds * self.variances

    def encode(self, samples: Floats, gates: Integers | int = 0) -> Integers:
        """The input spikes (N, steps · 2n) for samples (N, n). It advances the random numbers.

        Levels are rounded at random, and each sample gets a random sign: the rules are blind to
        it, and the traces' memory of one sample then correlates with no other. ``gates`` is 1 for
        a sample of A and 0 for one of B. With two views, the second is negated where the gate is 0.
        """
        layout, active = self.layout, self.timing.steps - code.QUIET_STEPS
        draws = self.rng.random((len(samples), samples.shape[1] + 2))
        flips, coins = (draws[:, -2:] < 0.5).T.astype(np.int32, order="C")
        signs = 1.0 - 2 * flips[:, None]
        levels = samples * (signs * (active / self.formats.input_range))
        if len(layout.views) > 1:
            levels[:, layout.slices[1]] *= (2 * coins - 1)[:, None]
        levels = code.dithered(levels, draws, active)
        if len(layout.views) == 1:
            coins[:] = gates * layout.contrasted
        return code.spike_trains(levels, self.timing.steps, coins)

    def run(self, samples: Floats, gates: Integers) -> Floats:
        """Learn, and return the neurons' signals, which have each sample's random sign."""
        steps, k = self.timing.steps, self.layout.n_outputs
        levels = np.empty((len(samples), k), np.int64)
        # Only the emulator starts a run for free.
        most = code.CHUNK_SPIKES * (1 if self.hardware.backend == "emulator" else 64)
        chunk = max(most // (steps * self.circuit.channels), 1)
        for start in range(0, len(samples), chunk):
            part = slice(start, start + chunk)
            spikes = self.encode(samples[part], gates[part, 0])
            levels[part] = code.output_levels(self.present(spikes), steps)
        np.add.at(self.histogram, (np.arange(k), (levels + steps) // 2), 1)
        signals = np.zeros((len(samples), SIGNALS, k))
        signals[:, OUTPUT] = levels * (self.output_units / (steps - code.QUIET_STEPS))
        signals[:, ERROR] = signals[:, OUTPUT]
        return signals

    def move_to(self, hardware: Hardware) -> None:
        super().move_to(hardware._replace(steps=self.timing.steps))

    def saturations(self) -> dict[str, int]:
        """Outputs that spiked on every step of a sample or on none, and synapses at a limit."""
        counts = {name: int(self.state.arrays[f"{name}.pinned"].sum()) for name in PLASTIC}
        return {"output": self.n_clipped + int(self.histogram[:, [0, -1]].sum()), **counts}

    def whitening(self) -> list[list[Floats]]:
        return []

    def frozen(self, weights: Weights) -> FrozenBinaryNetwork:
        filters = settled(weights)
        norms = (filters**2).sum(axis=1)
        power = sum(self.layout.views) if self.is_gated else 1.0
        reach = math.sqrt(np.max(power * norms / self.variances, where=norms > SILENT, initial=1))
        return FrozenBinaryNetwork(filters, reach, self.hardware)


def settled(weights: Weights) -> Floats:
    """The filters M⁻¹W."""
    return np.linalg.solve(weights.lateral, weights.forward)
