"""A report's facts as tables, which the text and the page both show."""

import copy
import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

WIDTH = 96  # of a paragraph
PREFIXES = ("", "m", "µ", "n", "p")
BACKENDS = {
    "reference": "the floating-point reference, which has no spikes, formats or costs",
    "emulator": "the emulator, which equals Lava's simulator bit for bit",
    "lava": "Lava's CPU simulator",
    "loihi2": "Loihi 2",
}


class Section(NamedTuple):
    """``align`` has ``<`` or ``>`` for each column."""

    title: str
    align: str = ""
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()

    def lines(self) -> Iterator[str]:
        table = [self.header, *self.rows] if self.header and self.rows else self.rows
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for row in table:
            cells = zip(row, self.align, widths, strict=True)
            yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip()
        for note in self.notes:
            yield from textwrap.wrap(note, WIDTH)


class Report:
    """What ``model.report()`` returns. ``docs/cost.md`` defines each figure."""

    def __init__(self, facts: dict[str, Any]) -> None:
        self._facts = facts

    def to_dict(self) -> dict[str, Any]:
        """The same facts in plain JSON types."""
        return copy.deepcopy(self._facts)

    @property
    def title(self) -> str:
        channels, k = (self._facts["learned"][key] for key in ("channels", "n_components"))
        return f"{self._facts['estimator']}, {' + '.join(map(str, channels))} → {k}"

    @property
    def backend(self) -> str:
        return f"Back end: {BACKENDS[self._facts['settings']['backend']]}."

    @property
    def sections(self) -> list[Section]:
        on_chip = (populations, projections, rules, resources, counts, estimate)
        parts = (learned, run, *(on_chip if "total" in self._facts else ()), host)
        return [part(self._facts) for part in parts]

    def __repr__(self) -> str:
        blocks = [f"{self.title}\n{self.backend}"]
        for section in self.sections:
            blocks.append("\n  ".join([section.title, *section.lines()]))
        return "\n\n".join(blocks)


def spoken(key: str) -> str:
    return key.replace("_", " ")


def printable(name: str) -> str:
    """A user's text, which must not steer the terminal."""
    return name if name.isprintable() else repr(name)


def with_prefix(value: float, unit: str) -> str:
    value = float(f"{value:.3g}")
    thousands = min(max(-math.floor(math.log10(value or 1) / 3), 0), len(PREFIXES) - 1)
    return f"{value * 1000**thousands:,g} {PREFIXES[thousands]}{unit}"


def a_sample(facts: dict[str, Any], count: int) -> str:
    return f"{count / max(facts['run']['samples'], 1):,.1f}"


def learned(facts: dict[str, Any]) -> Section:
    found = facts["learned"]
    values = ["undefined" if value is None else f"{value:.4g}" for value in found["eigenvalues"]]
    for i, part in enumerate(found.get("eigenvalues_imaginary", ())):
        values[i] += "" if part is None else f" {part:+.4g}i"
    rows = [
        (str(i), value, ", ".join(map(printable, names)))
        for i, (value, names) in enumerate(zip(values, found["largest_weights"], strict=True))
    ]
    header = "component", found["eigenvalue_meaning"], "largest weights"
    return Section("Learned", ">><", header, rows, () if rows else ["No component was kept."])


def run(facts: dict[str, Any]) -> Section:
    figures = facts["run"]
    rows = [
        ("rows presented", f"{figures['rows']:,}"),
        ("samples made of them", f"{figures['samples']:,}"),
        ("rows skipped as outliers", f"{figures['skipped_rows']:,}"),
        ("restarts", f"{figures['restarts']:,}"),
        ("found settled by fit", "yes" if figures["converged"] else "no"),
    ]
    settings = ", ".join(f"{name}={value!r}" for name, value in facts["settings"].items())
    return Section("Run", "<>", (), rows, [f"Settings: {settings}"])


def saturations(facts: dict[str, Any], name: str) -> str:
    return f"{facts['saturations'][name]:,}" if name in facts["saturations"] else "–"


def populations(facts: dict[str, Any]) -> Section:
    header = "name", "model", "neurons", "spikes a sample", "saturations"
    rows = [
        (
            name,
            p["model"],
            f"{p['neurons']:,}",
            a_sample(facts, p["spikes"]),
            saturations(facts, name),
        )
        for name, p in facts["populations"].items()
    ]
    return Section("Populations", "<<>>>", header, rows)


def projections(facts: dict[str, Any]) -> Section:
    header = "name", "wiring", "state", "synapses", "bits", "1.0 is", "updates", "saturations"
    rows = [
        (
            name,
            f"{p['source']} → {p['target']}",
            p["state"],
            f"{p['synapses']:,}",
            f"{p['weight_bits']} + {p['carry_bits']}",
            f"{p['unit']:.4g}" if p["unit"] else "–",
            a_sample(facts, p["weight_updates"]),
            saturations(facts, name),
        )
        for name, p in facts["projections"].items()
    ]
    note = "Bits: the weight's, and those that the tag carries below it. Updates: for one sample."
    return Section("Projections", "<<<>>>>>", header, rows, [note])


def rules(facts: dict[str, Any]) -> Section:
    rows = [
        ("" if place else name, f"{variable} = {products}")
        for name, projection in facts["projections"].items()
        for place, (variable, products) in enumerate(projection["rule"].items())
    ]
    return Section("Rules, at the present rates", "<<", (), rows)


def resources(facts: dict[str, Any]) -> Section:
    labels = {"cores": "cores, at least", "memory_bytes": "bytes of synapses"}
    rows = [
        (labels.get(key, key), f"{r['used']:,}", f"{r['chip']:,}", f"{r['used'] / r['chip']:.3%}")
        for key, r in facts["resources"].items()
    ]
    return Section("Size", "<>>>", ("", "used", "one Loihi 2", "share"), rows)


def counts(facts: dict[str, Any]) -> Section:
    rows = [(spoken(key), a_sample(facts, n), f"{n:,}") for key, n in facts["total"].items()]
    return Section("Counted while learning", "<>>", ("", "a sample", "in all"), rows)


def estimate(facts: dict[str, Any]) -> Section:
    costs = facts["estimate"]
    rows = [
        (name, with_prefix(costs[f"{key}_per_sample"], unit), with_prefix(costs[key], unit))
        for name, key, unit in (("energy", "joules", "J"), ("time", "seconds", "s"))
    ]
    shares = ", ".join(f"{spoken(key)} {part:.0%}" for key, part in costs["energy_shares"].items())
    notes = f"Energy: {shares}.", costs["basis"]
    return Section("Estimated energy and time", "<>>", ("", "a sample", "in all"), rows, notes)


def host(facts: dict[str, Any]) -> Section:
    return Section("What the host did", notes=facts["host"])
