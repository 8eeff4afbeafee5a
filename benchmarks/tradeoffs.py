"""The tables and the picture of docs/cost.md: accuracy against what a network costs.

python benchmarks/tradeoffs.py [PICTURE]
"""

import argparse
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import problems
from problems import Case

ROWS, SEEDS, FIT_SEEDS = 60_000, 5, 20
FITS = {"digits": problems.digits, "patches": problems.patches, "CCA": problems.generated_cca}


def measure(case: Case, seed: int, **settings: Any) -> dict[str, float]:
    model = case.model(random_state=seed, **settings).fit(*case.data)
    facts = model.report().to_dict()
    return {
        "error": case.error(model.components_),
        "cosine": case.cosines(model.components_).min(),
        "rows": model.n_samples_seen_,
        "steps": facts["per_sample"]["steps"],
        "spikes": facts["per_sample"]["spikes"],
        "updates": facts["per_sample"]["weight_updates"],
        "updates in all": facts["total"]["weight_updates"],
        "nJ": facts["estimate"]["joules_per_sample"] * 1e9,
        "mJ in all": facts["estimate"]["joules"] * 1e3,
    }


def summary(make_case: Callable[[int], Case], seeds: int, **settings: Any) -> pd.Series:
    """Medians, but for the worst error and the lowest cosine."""
    runs = pd.DataFrame(measure(make_case(seed), seed, **settings) for seed in range(seeds))
    return pd.Series({**runs.median(), "worst": runs.error.max(), "cosine": runs.cosine.min()})


@cache
def on_digits(rows: int = ROWS, **settings: Any) -> pd.Series:
    return summary(problems.digits, SEEDS, n_presentations=rows, **settings)


def on_a_stream(stride: int, update_every: int) -> pd.Series:
    """One pass over every so many of 1e5 fresh rows, against the distribution's own answer."""
    runs = []
    for seed in range(FIT_SEEDS):
        case = problems.generated_pca(seed)
        model = case.model(update_every=update_every, random_state=seed)
        model.partial_fit(case.data[0][::stride])
        updates = model.report().to_dict()["total"]["weight_updates"]
        runs.append({"error": case.error(model.components_, case.truth), "updates": updates})
    return pd.DataFrame(runs).median()


def table(rows: dict[Any, pd.Series]) -> pd.DataFrame:
    frame = pd.DataFrame(rows).T
    print(frame.to_string(float_format="{:.3g}".format), end="\n\n", flush=True)
    return frame


def draw_codes(by_steps: Axes, by_spikes: Axes) -> None:
    graded = table({"ordered": on_digits(), "symmetric": on_digits(ordered=False)})
    binary = table({n: on_digits(spikes="binary", steps=n) for n in (8, 16, 32, 64, 128)})
    for ax, cost in (by_steps, "steps"), (by_spikes, "spikes"):
        ax.loglog(binary[cost], binary.error, "o-", label="binary")
        for (name, point), marker in zip(graded.iterrows(), "s^", strict=True):
            ax.loglog(point[cost], point.error, marker, label=f"graded, {name}")
        ax.set_xlabel(f"{cost} a sample")


def draw_updates(ax: Axes) -> None:
    for every in 1, 2, 4, 8:
        lengths = (int(ROWS * every * factor) for factor in (0.25, 0.5, 1, 2))
        curve = table({(every, rows): on_digits(rows, update_every=every) for rows in lengths})
        ax.loglog(curve["updates in all"], curve.error, "o-", label=f"update_every={every}")
    ax.set(xlabel="weight updates in all, as rows double", xlim=(1e6, 1e8), ylim=(1e-5, 1e-3))


def draw_bits(ax: Axes) -> None:
    bits = np.arange(4, 9)
    for label, carry in ("with the carry", True), ("without", False):
        curve = table({(label, n): on_digits(weight_bits=int(n), carry=carry) for n in bits})
        ax.semilogy(bits, curve.error, "o-", label=label)
    ax.set(xlabel="bits a weight", xticks=bits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", type=Path, default="tradeoffs.png")
    picture = parser.parse_args().picture

    for name, make_case in FITS.items():
        table({(name, n): summary(make_case, FIT_SEEDS, update_every=n) for n in (1, 2)})
    streams = {"every row": (1, 1), "update_every=2": (1, 2), "every second row": (2, 1)}
    table({name: on_a_stream(*settings) for name, settings in streams.items()})
    figure = Figure(figsize=(8.4, 6), layout="constrained")
    axes = figure.subplots(2, 2).ravel()
    draw_codes(axes[0], axes[1])
    draw_updates(axes[2])
    draw_bits(axes[3])
    for ax in axes:
        ax.set_ylabel("error")
        ax.legend(frameon=False, fontsize="small")
        ax.spines[["top", "right"]].set_visible(False)
    figure.suptitle("PCA of the digits, 64 → 4")
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    main()
