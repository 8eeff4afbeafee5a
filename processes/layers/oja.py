"""Layers whose synapses all follow Oja's rule.

::

    sample → input neurons ──W──▶ output neurons ⟲ M ◀──b── tonic neuron

One neuron with W alone is Oja's. Rectified, and with M, they match similarities.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Projection
from loihi_eig.processes.codes.graded import GradedCode, ScaledCode
from loihi_eig.processes.formats import Demand, Format, trace_shift
from loihi_eig.processes.layer import Layer, Levels, Load, Settings, Values
from loihi_eig.processes.layers.inputs import relay_neurons
from loihi_eig.processes.neurons.oja import (
    ARRIVAL,
    OJA,
    OUTPUT_BITS,
    PULSE_RATE_BITS,
    SETTLING_STEPS,
    STEP_BITS,
    D,
    R,
)
from loihi_eig.processes.plasticity import PULSE_EXPONENT_MAX, exponent_above, hebbian
from loihi_eig.processes.wiring import Port, Wiring, Write, as_register
from loihi_eig.reference import neurons as reference
from loihi_eig.reference.arrays import Floats

LOAD, HOLD = 2.0, 25.0  # η is 0.05 until E[y²] has summed to 50
RANGE_MARGIN = 1.1
POWER_MIN = 1e-4
BOOST_MAX, BOOST_ROWS = 16.0, 512  # the boost may grow by 1 in so many rows
STEP_MARGIN = 1.5  # γ times M's largest eigenvalue, which has to stay below 2
COLLAPSED = 0.05  # Oja's weights tend to a norm of 1, but from near 0 rounding holds them there
FORWARD_UNITS, OTHER_UNITS = (2, 10), (2, 7)  # so that a dendritic sum fits
ROW_NORM = 2.0  # at which a frozen network is shown each row


class Source(NamedTuple):
    """What feeds one of the neurons' compartments."""

    symbol: str
    port: Port
    jitter: float = 1.0  # of its weights, over √η
    scale: float = 1.0


@dataclass(frozen=True)
class Oja(Layer):
    """Oja's neuron."""

    step: ClassVar[Any] = staticmethod(reference.oja)
    is_linear = True
    is_rectified: ClassVar[bool] = False
    averaged_share = 0.5  # its rate starts lower than PCA's, so it arrives later
    block_rows = 4096  # the decay pulses are fitted to the output's power

    def boost(self, levels: Levels) -> float:
        return 1.0

    def load(self, levels: Levels, weights: Values) -> Load:
        return Load(LOAD / self.boost(levels), hold=HOLD / max(levels.variance.mean(), POWER_MIN))

    def settings(self, levels: Levels, rate: Floats, weights: Values) -> Settings:
        power = max(float(levels.variance.max()), POWER_MIN)
        return {
            "rate": rate,
            "speed": rate * levels.variance.mean(),
            "power": power,
            "output_limit": max(RANGE_MARGIN * float(levels.peaks[0].max()), 2 * math.sqrt(power)),
            "step": 1.0,
            "alpha": 0.0,
        }

    def sources(self, wiring: Wiring, port: Port, settings: Settings) -> dict[str, Source]:
        return {"forward": Source("W", port)}

    def wire(self, wiring: Wiring, inputs: list[Port], weights: Values, settings: Settings) -> Port:
        rate, sources = float(settings["rate"][0]), self.sources(wiring, inputs[0], settings)
        precisions = {}
        for name, (symbol, port, jitter, scale) in sources.items():
            demand = Demand(
                scale * np.abs(weights[symbol]).max(),
                rate * settings["output_limit"],
                port.trace_exponent,
                scale * jitter * math.sqrt(rate),
                units=FORWARD_UNITS if name == "forward" else OTHER_UNITS,
            )
            precisions[name] = wiring.precision(name, demand)
        # One pulse decays all of a neuron's synapses, so their tags are worth the same.
        decay = 2 * rate * settings["power"]
        tags = exponent_above(decay) - PULSE_EXPONENT_MAX, *(p.tag for p in precisions.values())
        precisions = {name: p.coarsened(max(tags)) for name, p in precisions.items()}
        pulse = precisions["forward"].pulse_for(decay)

        constants: dict[str, Any] = dict.fromkeys(OJA.constants, 0) | {
            "settled": ARRIVAL + self.delay - 1,
            "learning_phase": wiring.learning_phase,
            "floor": 0 if self.is_rectified else -chip.STATE_MAX,
            "step": round(settings["step"] * 2**STEP_BITS),
            "pulse_rate": as_register(rate * 2.0 ** (PULSE_RATE_BITS - pulse)),
        }
        for name, (symbol, port, _, scale) in sources.items():
            precision = precisions[name]
            gain = precision.trace_gain(port.trace_exponent, OUTPUT_BITS)
            constants[f"{name}_gain"] = as_register(rate * gain)
            constants[f"{name}_shift"] = precision.unit + port.bits - OUTPUT_BITS
            rule = hebbian(precision, f"y{1 + getattr(D, name)}", pulse)
            synapses = Projection(name, str(port.population), "output", name, rule, watched=True)
            wiring.plastic(synapses, Format(symbol, precision, scale=scale))
        constants["trace_shift"] = trace_shift(settings["output_limit"], OUTPUT_BITS)
        listens = {"forward": [ARRIVAL], "threshold": [ARRIVAL]}
        listens["lateral"] = list(range(ARRIVAL + 1, ARRIVAL + self.delay))
        wiring.neurons("output", OJA, self.size, listens, constants)
        # Pulses that are still owed would take far more away, were they paid as larger ones.
        shrunk = min(2.0 ** (wiring.recall("pulse", pulse) - pulse), 1)
        wiring.factors.append(Write("output.registers", R.pulses, shrunk))
        wiring.notes["pulse"] = pulse

        # Scaling a row together with its tonic input scales the outputs, and does no more.
        bits, tonic = inputs[0].bits, sources["threshold"].scale if "threshold" in sources else None
        wiring.code = GradedCode(bits, OUTPUT_BITS, tonic=tonic)
        if not wiring.is_learning:
            wiring.code = ScaledCode(ROW_NORM * 2**bits, False, 2.0 ** (bits - OUTPUT_BITS), tonic)
        return Port("output", self.size, ARRIVAL + 1, OUTPUT_BITS, steps=self.delay)

    def has_diverged(self, weights: Values, variance: Floats) -> bool:
        return bool(np.linalg.norm(weights["W"]) < COLLAPSED)


@dataclass(frozen=True)
class Nonnegative(Oja):
    """Rectified neurons that compete through M. The tonic neuron sends √α, and holds √α b."""

    threshold: float = 0.0  # the α that the host rises to

    step = staticmethod(reference.nonnegative)
    is_linear = False
    is_rectified = True
    averaged_share = 0.2  # fields on a manifold wander, and a longer average would blur them
    rounds = SETTLING_STEPS

    @property
    def delay(self) -> int:
        return self.rounds

    def weights(self, rng: np.random.Generator) -> Values:
        """Random filters, with no competition and no threshold yet."""
        return super().weights(rng) | {"M": np.eye(self.size), "b": np.zeros((self.size, 1))}

    def boost(self, levels: Levels) -> float:
        """A threshold shrinks all outputs, and would slow learning as much."""
        power = max(levels.variance.sum(), self.size * POWER_MIN)
        return min(max(1 / power, 1), BOOST_MAX, 1 + levels.age / BOOST_ROWS)

    def settings(self, levels: Levels, rate: Floats, weights: Values) -> Settings:
        largest = float(np.abs(np.linalg.eigvals(weights["M"])).max())
        step = 1 / max(largest / STEP_MARGIN, STEP_MARGIN)
        return super().settings(levels, rate, weights) | {"step": step, "alpha": self.threshold}

    def sources(self, wiring: Wiring, port: Port, settings: Settings) -> dict[str, Source]:
        limit, tonic = settings["output_limit"], math.sqrt(settings["alpha"])
        exponent = trace_shift(limit, OUTPUT_BITS) - OUTPUT_BITS
        own = Port("output", self.size, 0, OUTPUT_BITS, trace_exponent=exponent)
        sources = {"forward": Source("W", port), "lateral": Source("M", own, jitter=limit)}
        if self.threshold:
            shift = trace_shift(tonic, port.bits)
            relay_neurons(wiring, "tonic", 1, port.size, shift)
            port = Port("tonic", 1, ARRIVAL, port.bits, trace_exponent=shift - port.bits)
            sources["threshold"] = Source("b", port, scale=tonic)
        return sources

    def describe(self) -> list[str]:
        return ["Read M's largest eigenvalue, to set the settling step."]
