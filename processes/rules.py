"""Learning rules as data: the sums of products that the chip's learning engine evaluates."""

from typing import NamedTuple

from loihi_eig.processes import chip

PRE_TRACES = ("x1", "x2")
POST_TRACES = ("y1", "y2", "y3")
SYNAPTIC_VARIABLES = ("w", "d", "t")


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

    @property
    def scale(self) -> tuple[int, int]:
        """The mantissa and the left shift as Lava's parser stores them.

        It halves a mantissa of −8, which changes what the right shift rounds away.
        """
        left = self.exponent + chip.FRACTION_BITS
        if self.mantissa == chip.MANTISSA_MIN and self.exponent < chip.EXPONENT_MAX:
            return self.mantissa // 2, left + 1
        return self.mantissa, left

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

    @property
    def sums(self) -> dict[str, tuple[Product, ...]]:
        """The products of each variable that the rule changes, in the engine's order."""
        pairs = zip(SYNAPTIC_VARIABLES, (self.dw, self.dd, self.dt), strict=True)
        return {variable: products for variable, products in pairs if products}

    @property
    def products(self) -> tuple[Product, ...]:
        return self.dw + self.dd + self.dt

    @property
    def traces(self) -> tuple[str, ...]:
        """The traces that the rule reads."""
        read = {factor.variable for product in self.products for factor in product.factors}
        return tuple(name for name in PRE_TRACES + POST_TRACES if name in read)

    def strings(self) -> dict[str, str]:
        """The rule in Lava's notation, by target."""
        return {
            f"d{variable}": " ".join(map(str, products)).removeprefix("+ ")
            for variable, products in self.sums.items()
        }


def runs(products: tuple[Product, ...]) -> list[tuple[Product, ...]]:
    """A sum in parts: each product with factors alone, and neighbours without any together."""
    parts: list[tuple[Product, ...]] = []
    for product in products:
        last = parts[-1][-1] if parts else None
        if last and not (last.factors or product.factors) and last.dependency == product.dependency:
            parts[-1] += (product,)
        else:
            parts.append((product,))
    return parts


def compose_constants(products: tuple[Product, ...]) -> tuple[int, int, int]:
    """(amount, low, high) such that adding the products, saturating after each, is
    ``clamp(total + amount, low, high)``."""
    first, *rest = (_saturate(p.scale[0] << p.scale[1]) for p in products)
    amount, low, high = first, chip.ACCUMULATOR_MIN, chip.ACCUMULATOR_MAX
    for value in rest:
        amount, low, high = amount + value, _saturate(low + value), _saturate(high + value)
    return amount, low, high


def _saturate(value: int) -> int:
    return min(max(value, chip.ACCUMULATOR_MIN), chip.ACCUMULATOR_MAX)
