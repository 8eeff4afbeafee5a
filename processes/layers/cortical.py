"""The circuits of pyramidal cells and interneurons.

::

    X → whitening ──W──▶ basal  ┐                 ──excitation R──▶
                                ├ pyramidal cells                   interneurons
    Y → whitening ──W──▶ apical ┘                 ◀─inhibition Q───
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import NeuronModel, Projection
from loihi_eig.processes.fixed_point import OUTPUT_BITS
from loihi_eig.processes.formats import Demand, Format, trace_shift
from loihi_eig.processes.layer import (
    GAUSSIAN_PEAK,
    Frozen,
    Layer,
    Levels,
    Load,
    Observed,
    Settings,
    Values,
)
from loihi_eig.processes.layers.principal import LinearMap, columns_of, view_name
from loihi_eig.processes.layers.similarity import GAIN_RISE_MAX
from loihi_eig.processes.neurons import cortical as neurons
from loihi_eig.processes.neurons.inputs import PULSE_BITS
from loihi_eig.processes.neurons.principal import GAIN_BITS, STEP_BITS
from loihi_eig.processes.plasticity import COARSEST_TAG, Precision, exponent_above, hebbian
from loihi_eig.processes.wiring import PEAK_MARGIN, Port, Wiring
from loihi_eig.reference import interneurons as reference
from loihi_eig.reference.arrays import Floats

FIRST_LOOP_WEIGHT = 0.5
GAIN_MAX = 2.0**8
LOOP_LOAD = 8.0  # the loop rings, so it needs slow steps even with few channels
SILENT = 3e-3  # of the strongest output's variance
KEPT_VARIANCE = 0.5  # an adaptive cell's variance goes to 1, or to 0
RUNAWAY_VARIANCE = 1e3
# Each of the loop's matrices: its projection, and the populations that it joins.
LOOP = {
    "R": ("excitation", "pyramidal", "interneurons", "excitation"),
    "Q": ("inhibition", "interneurons", "pyramidal", "inhibition"),
    "L": ("deflation", "interneurons", "pyramidal", "inhibition"),
}


@dataclass(frozen=True)
class Pyramidal(Layer):
    """What the two circuits share. The host reads them as the linear map that they settle to."""

    signals = ("currents", "errors")
    is_linear = True
    model: ClassVar[NeuronModel]
    excitation_speed: ClassVar[float]  # 1/τ
    least_weight: ClassVar[float] = 0.0  # that every format has to hold

    @property
    def masks(self) -> dict[str, NDArray[np.bool_]]:
        """Which synapses exist between the two populations."""
        raise NotImplementedError

    @property
    def exists(self) -> Floats:
        return np.array(list(self.masks.values()), float)

    @property
    def scale_free(self) -> tuple[bool, ...]:
        return True, True

    def weights(self, rng: np.random.Generator) -> Values:
        W = np.linalg.qr(rng.standard_normal((sum(self.views), self.size)))[0].T
        own = FIRST_LOOP_WEIGHT * np.eye(self.size)
        return {"W": W} | {symbol: own * mask for symbol, mask in self.masks.items()}

    def load(self, levels: Levels, weights: Values) -> Load:
        error = levels.error if self.is_ordered else np.full(self.size, levels.error.max())
        return Load(max(self.views) * np.maximum(error, 1) + self.size + LOOP_LOAD)

    def settings(self, levels: Levels, rate: Floats, weights: Values) -> Settings:
        # The peak of the two currents' sum bounds the outputs of both populations.
        output_peak, error_peak = PEAK_MARGIN * np.maximum(levels.peaks, GAUSSIAN_PEAK)
        return {
            "rate": rate,
            "speed": rate,
            "gain": levels.gain,
            "pull": float((rate * error_peak).max()),
            "excitation_rate": self.excitation_speed * rate,
            "output_limit": float(output_peak.max()),
        }

    def variant(self) -> dict[str, Any]:
        """The constants that choose the kind of pyramidal cell."""
        raise NotImplementedError

    def wire(self, wiring: Wiring, inputs: list[Port], weights: Values, settings: Settings) -> Port:
        rate, limit = settings["rate"], settings["output_limit"]
        jitter, shift = math.sqrt(2 * rate.max()), trace_shift(limit, OUTPUT_BITS)
        size = max(np.abs(weights[symbol]).max() for symbol in self.masks)
        demand = Demand(size, rate.max() * limit, shift - OUTPUT_BITS, jitter, self.least_weight)
        loop = wiring.precision("loop", demand._replace(has_gaps=True))
        forward = []
        for view, port in enumerate(inputs):
            # Payloads that are not whitened are wide, so finer weights would overflow the sum.
            least = chip.WEIGHT_MAX * limit * 2**port.bits / chip.STATE_MAX
            least = self.least_weight if self.scale_free[view] else least
            size = np.abs(weights["W"][:, columns_of(self, view)]).max()
            demand = Demand(size, settings["pull"], port.trace_exponent, jitter, least)
            forward.append(wiring.precision(view_name("forward", view, self), demand))
        decaying = [loop] if self.scale_free[1] else [loop, forward[1]]
        pulse = max(precision.pulse_for(rate.max()) for precision in decaying)

        for view, (port, precision) in enumerate(zip(inputs, forward, strict=True)):
            rule = hebbian(precision, f"y{view + 1}", None if self.scale_free[view] else pulse)
            ends = str(port.population), "pyramidal", neurons.D._fields[view]
            synapses = Projection(view_name("forward", view, self), *ends, rule, watched=True)
            wiring.plastic(synapses, Format("W", precision, columns_of(self, view)))
        for symbol, mask in self.masks.items():
            precision = deflation(loop) if symbol == "L" else loop
            rule = hebbian(precision, "y3", None if symbol == "L" else pulse)
            synapses = Projection(*LOOP[symbol], rule, watched=True)
            wiring.plastic(synapses, Format(symbol, precision, mask=mask))
        if self.is_ordered:
            wiring.fixed(Projection("seed", "pyramidal", "interneurons", "seed", one_to_one=True))

        basal, apical = inputs
        constants = {
            "arrival": basal.phase,
            "apical_arrival": apical.phase,
            "learning_phase": wiring.learning_phase,
            "loop_shift": loop.unit,
            "trace_shift": shift,
            "basal_shift": basal.bits + forward[0].unit - OUTPUT_BITS,
            "apical_shift": apical.bits + forward[1].unit - OUTPUT_BITS,
        } | self.variant()

        def loop_registers(rate: Floats) -> dict[str, Floats]:
            return {
                "loop_gain": rate * loop.trace_gain(shift - OUTPUT_BITS, OUTPUT_BITS),
                "pulse_rate": np.minimum(rate * 2.0**-pulse, 1) * 2**PULSE_BITS,
            }

        volleys = range(basal.phase + 1, wiring.learning_phase, 2)
        listens: dict[str, Any] = {"excitation": volleys, "seed": volleys}
        registers = loop_registers(settings["excitation_rate"])
        wiring.neurons(
            "interneurons", neurons.INTERNEURON, self.size, listens, constants, registers
        )
        listens = {"basal": [basal.phase], "apical": [apical.phase]}
        listens["inhibition"] = [phase + 1 for phase in volleys]
        registers = loop_registers(rate) | {
            "gain": settings["gain"] * 2**GAIN_BITS,
            "gain_a": rate * forward[0].trace_gain(basal.trace_exponent, OUTPUT_BITS),
            "gain_b": rate * forward[1].trace_gain(apical.trace_exponent, OUTPUT_BITS),
        }
        wiring.neurons("pyramidal", self.model, self.size, listens, constants, registers)
        return Port("pyramidal", self.size, volleys[-1])

    def frozen(self, weights: Values, settings: Settings) -> list[Frozen]:
        """One network for each view, so that a weak view's weights keep all their bits."""
        M = np.zeros((self.size, self.size))
        return [
            Frozen(
                LinearMap((n,), self.size, self.scale_free[view]),
                {"W": weights["W"][:, columns_of(self, view)], "M": M},
                {},
                (view,),
            )
            for view, n in enumerate(self.views)
        ]


@dataclass(frozen=True)
class Cortical(Pyramidal):
    """Cells that answer to their basal input, and learn from their apical potential.

    With ``regression`` the apical view has B = I.
    """

    ordered: bool = True
    regression: bool = False

    step = staticmethod(reference.cortical)
    model = neurons.CORTICAL
    excitation_speed = 0.25  # any faster, and weakly correlated cells ring

    @property
    def is_ordered(self) -> bool:  # type: ignore[override]
        return self.ordered

    @property
    def delay(self) -> int:
        return 2

    @property
    def scale_free(self) -> tuple[bool, ...]:
        return True, not self.regression

    @property
    def masks(self) -> dict[str, NDArray[np.bool_]]:
        if self.ordered:
            return {"R": np.eye(self.size, dtype=bool), "Q": np.tri(self.size, dtype=bool)}
        return dict.fromkeys("RQ", np.ones((self.size, self.size), bool))

    def track(self, levels: Levels, seen: Observed, share: float) -> None:
        """The gain g gives each cell's apical current a variance of 1."""
        super().track(levels, seen, share)
        # Each view's factor has a variance below 1, unless the inhibition has overshot.
        apical = np.maximum(seen.currents[1], seen.error / 2 / levels.gain**2)
        apical = apical if self.ordered else np.full_like(apical, apical.mean())
        variance = levels.gain**-2 + share * (apical - levels.gain**-2)
        most = np.minimum(GAIN_RISE_MAX * levels.gain, GAIN_MAX)
        gain = np.maximum(variance, most**-2) ** -0.5
        # The post-synaptic factor is about to grow with the gain.
        rise, levels.gain = gain / levels.gain, gain
        levels.error *= rise**2
        levels.peaks[1] *= rise

    def variant(self) -> dict[str, Any]:
        return {"regression": self.regression, "leak": 0, "inverse_leak": 2**STEP_BITS}

    def effective(self, weights: Values) -> Values:
        """The inhibition reaches only the apical tuft, and leaves the output alone."""
        return {"W": weights["W"]}

    def live(self, weights: Values, variance: Floats) -> NDArray[np.bool_]:
        return variance > SILENT * variance.max()


@dataclass(frozen=True)
class Adaptive(Pyramidal):
    """Cells that keep and whiten the components whose 1 + correlation is above the ``leak``."""

    leak: float = 1.5

    step = staticmethod(reference.adaptive)
    model = neurons.ADAPTIVE
    is_ordered = True
    is_measured = True  # the currents alone do not show the outputs' variance
    excitation_speed = 1.0
    least_weight = 1.5  # within one block a silent cell can wake, and its weights grow to this

    @property
    def delay(self) -> int:
        return 2 + 2 * neurons.SETTLING_ROUNDS

    @property
    def masks(self) -> dict[str, NDArray[np.bool_]]:
        own = np.eye(self.size, dtype=bool)
        return {"R": own, "Q": own, "L": np.tri(self.size, k=-1, dtype=bool)}

    def variant(self) -> dict[str, Any]:
        leak, inverse = (round(value * 2**STEP_BITS) for value in (self.leak, 1 / self.leak))
        return {"regression": 0, "leak": leak, "inverse_leak": inverse}

    def effective(self, weights: Values) -> Values:
        W, R, Q, L = (weights[symbol] for symbol in "WRQL")
        return {"W": reference.settle(W, R, Q + L, self.leak)}

    def live(self, weights: Values, variance: Floats) -> NDArray[np.bool_]:
        return variance > KEPT_VARIANCE

    def has_diverged(self, weights: Values, variance: Floats) -> bool:
        return bool(variance.max() > RUNAWAY_VARIANCE)

    def describe(self) -> list[str]:
        return ["Folded the settled inhibition into the weights that it read."]


def deflation(loop: Precision) -> Precision:
    """L's format: it shares Q's traces, and takes larger steps from them."""
    bits = exponent_above(reference.DEFLATION_SPEED)
    return loop._replace(tag=min(loop.tag + bits, COARSEST_TAG), hebbian=loop.hebbian + bits)
