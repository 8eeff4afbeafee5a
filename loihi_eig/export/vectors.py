"""The ``loihi-eig vectors`` command."""

from pathlib import Path
from typing import Annotated

import typer

COUNT = 5000  # enough for every branch and every saturation


def vectors(
    output: Annotated[
        Path, typer.Option("--output", "-o", file_okay=False, help="The folder to write to.")
    ] = Path("loihi-eig-vectors"),
    count: Annotated[int, typer.Option(min=1, max=10**6, help="Steps for each neuron.")] = COUNT,
    seed: Annotated[int, typer.Option(min=0, help="Of the random states and inputs.")] = 0,
) -> None:
    """Write test vectors for each neuron that would need microcode, one CSV file for each."""
    import numpy as np

    from loihi_eig.export.neuron_steps import OWN_MODELS, columns, random_steps

    output.mkdir(parents=True, exist_ok=True)
    for model in OWN_MODELS:
        path, header = output / f"{model.name}.csv", ",".join(columns(model))
        steps = random_steps(model, count, np.random.default_rng(seed))
        np.savetxt(path, steps, fmt="%d", delimiter=",", header=header, comments="")
        typer.echo(path)
