"""Learning rules as data: the sums of products that the chip's learning engine evaluates."""

from typing import NamedTuple

from loihi_eig.processes import chip

PRE_TRACES = ("x1", "x2")
POST_TRACES = ("y1", "y2", "y3")
SYNAPTIC_VARIABLES = ("w", "d", "t")  # in the order that the engine updates them


class Factor(NamedTuple):
    """``(variable + offset)``, or its sign."""

    variable: str
    offset: int = 0
    sign: bool = False

    @property
    def bits(self) -> int:
        return chip.SYNAPTIC_BITS if self.variable in SYNAPTIC_VARIABLES else chip.TRACE_BITS

    def __str__(self) -> str:
        if not (self.offset or self.sign):
            return self.variable
        inner = f"{self.variable}{self.offset:+d}" if self.offset else self.variable
        return f"sgn({inner})" if self.sign else f"({inner})"


class Product(NamedTuple):
    """``mantissa · 2^exponent · dependency · factors``; the dependency is x0, y0 or u0…u9."""

    mantissa: int
    exponent: int
    dependency: str
    factors: tuple[Factor, ...] = ()

    @property
    def shift(self) -> int:
        return chip.product_shift(sum(factor.bits for factor in self.factors))

    def __str__(self) -> str:
        scale = f"{'-' if self.mantissa < 0 else '+'} {abs(self.mantissa)}*2^{self.exponent}"
        return "*".join([scale, self.dependency, *map(str, self.factors)])


class Trace(NamedTuple):
    """A spike trace: its time constant in steps (0 clears it each step) and its jump."""

    tau: int = 0
    impulse: int = 0


class Rule(NamedTuple):
    """What one epoch adds to the weight w and to the tags d and t.

    In a graded rule, x1 is half the last payload and the neuron writes y1…y3 itself
    (Lava's three-factor rule with ``GradedSpikeCfg.OVERWRITE``). Otherwise every trace
    is a filtered train of binary spikes (Lava's two-factor rule).
    """

    dw: tuple[Product, ...] = ()
    dd: tuple[Product, ...] = ()
    dt: tuple[Product, ...] = ()
    graded: bool = True
    x1: Trace = Trace(chip.TRACE_TAU_MAX)
    x2: Trace = Trace()
    y1: Trace = Trace(chip.TRACE_TAU_MAX)
    y2: Trace = Trace(chip.TRACE_TAU_MAX)
    y3: Trace = Trace(chip.TRACE_TAU_MAX)

    def strings(self) -> dict[str, str]:
        """The rule in Lava's notation, by target."""
        sums = {"dw": self.dw, "dd": self.dd, "dt": self.dt}
        return {
            target: " ".join(map(str, products)).removeprefix("+ ")
            for target, products in sums.items()
            if products
        }
