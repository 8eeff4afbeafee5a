"""The ``loihi-eig`` command."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Spiking networks that learn eigenvectors within the limits of Intel's Loihi 2."""


@app.command()
def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", dir_okay=False, help="Where to save the picture.")
    ] = Path("loihi-eig-demo.png"),
) -> None:
    """Learn the principal components of handwritten digits, in floats and in 8 bits."""
    from loihi_eig.demo import run  # here, so that --help need not load Matplotlib
    from loihi_eig.processes.simulator import LavaError

    if not output.parent.is_dir():
        raise typer.BadParameter(f"The folder {output.parent} does not exist. Create it first.")
    try:
        run(output)
    except KeyboardInterrupt:
        raise typer.Abort from None
    except (LavaError, OSError, ValueError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None
