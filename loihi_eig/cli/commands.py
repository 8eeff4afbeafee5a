"""The subcommands and their options."""

import codecs
import json
from collections.abc import Iterable
from enum import Enum
from pathlib import Path
from typing import Annotated, Any

import typer

from loihi_eig.cli.tasks import TASKS, task_named
from loihi_eig.files.output import check_output, replacing
from loihi_eig.files.source import Options

DATA, READING, NETWORK = "Choosing the data", "Reading a file", "The network"
DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class Missing(str, Enum):
    drop = "drop"
    mean = "mean"


def option(panel: str, metavar: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, **more)


def output_option(text: str) -> Any:
    return typer.Option("--output", "-o", help=text)


def delimiter_named(word: str | None) -> str | None:
    if word is not None and len(word := DELIMITERS.get(word.lower(), word)) != 1:
        raise typer.BadParameter("Give one character, or tab or space.")
    return word


def decimal_named(mark: str | None) -> str | None:
    if mark not in (None, ".", ","):
        raise typer.BadParameter("Give . or ,")
    return mark


def encoding_named(name: str | None) -> str | None:
    try:
        return name and codecs.lookup(name).name
    except LookupError:
        raise typer.BadParameter("Give a name such as utf-8, cp1252 or utf-16.") from None


Model = Annotated[Path, typer.Argument(metavar="MODEL.npz", help="From fit, or from model.save.")]
File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="A row for each sample: a table in text, or NPY, NPZ, MAT or WAV. "
        "FILE:NAME picks an array in NPZ and MAT.",
    ),
]
Words = list[str] | None
Columns = Annotated[
    Words, option(DATA, "LIST", "Names, numbers from 1, ranges or patterns: Fz,2-9,'RAW_*'.")
]
Second = Annotated[
    str | None,
    option(DATA, "FILE", "The file with the second view. For cpca: the background, or --labels."),
]
SecondColumns = Annotated[
    Words, option(DATA, "LIST", "The second view's columns, in FILE or in --second.")
]
MissingOption = Annotated[
    Missing | None,
    option(DATA, "drop|mean", "Drop a row with a gap, or fill in the column's mean.", "--missing"),
]
Header = Annotated[int | None, option(READING, "ROW", "The row of names; 0 for none.", min=0)]
Delimiter = Annotated[
    str | None, option(READING, "CHAR", "Such as , or ; or tab or space.", callback=delimiter_named)
]
Decimal = Annotated[str | None, option(READING, "MARK", "Either . or ,", callback=decimal_named)]
Encoding = Annotated[
    str | None, option(READING, "NAME", "Of text that is not Unicode.", callback=encoding_named)
]
NotAvailable = Annotated[Words, option(READING, "TEXT", "Stands for a missing value, as -999 may.")]
Transpose = Annotated[bool | None, option(READING, "", "The array has a row for each channel.")]


def check_paths(output: Path, inputs: Iterable[str | Path | None] = ()) -> None:
    from loihi_eig.files.opening import locate

    try:
        check_output(output, [locate(str(file))[0] for file in inputs if file])
    except OSError as error:
        raise typer.BadParameter(str(error), param_hint="the output") from None


def demo(
    output: Annotated[Path, output_option("Where to save the picture.")] = Path(
        "loihi-eig-demo.png"
    ),
) -> None:
    """Learn the principal components of handwritten digits, in floats and in 8 bits."""
    from loihi_eig.demo import run

    check_paths(output)
    run(output)


def fit(
    task: Annotated[str, typer.Argument(metavar="TASK", help=", ".join(TASKS))],
    file: File,
    output: Annotated[Path, output_option("Where to save the model, an .npz.")],
    k: Annotated[
        int | None, option(NETWORK, "K", "How many components.", "-k", "--components", min=1)
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on learning with the model at --output.")
    ] = False,
    columns: Columns = None,
    exclude: Annotated[Words, option(DATA, "LIST", "Columns to leave out.")] = None,
    second: Second = None,
    second_columns: SecondColumns = None,
    labels: Annotated[str | None, option(DATA, "COLUMN", "For cpca: each row's class.")] = None,
    target: Annotated[Words, option(DATA, "LIST", "The target's classes. Default: 1.")] = None,
    background: Annotated[
        Words, option(DATA, "LIST", "The background's classes. Default: all others.")
    ] = None,
    missing: MissingOption = None,
    header: Header = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    na: NotAvailable = None,
    transpose: Transpose = None,
    backend: Annotated[
        str | None, option(NETWORK, "NAME", "emulator (the default), reference, lava or loihi2.")
    ] = None,
    spikes: Annotated[str | None, option(NETWORK, "KIND", "graded or binary.")] = None,
    ridge: Annotated[
        float | None, option(NETWORK, "R", "Multiplies B's diagonal by 1 + R. For few rows.")
    ] = None,
    presentations: Annotated[
        int | None,
        option(NETWORK, "ROWS", "Present so many in all. Default: until settled.", min=1),
    ] = None,
    seed: Annotated[int | None, option(NETWORK, "N", "Default: 0.", min=0, max=2**32 - 1)] = None,
    parameters: Annotated[
        Words, option(NETWORK, "NAME=VALUE", "Any other parameter, such as weight_bits=6.", "--set")
    ] = None,
) -> None:
    """Learn from a file, and save the model."""
    from loihi_eig.cli import fitting
    from loihi_eig.cli.choosing import Choice

    chosen = task_named(task)
    check_paths(output, [file, second])
    settings = {
        "n_components": k,
        "backend": backend and backend.lower(),
        "spikes": spikes and spikes.lower(),
        "ridge": ridge,
        "n_presentations": presentations,
        "random_state": seed,
    }
    settings = {name: value for name, value in settings.items() if value is not None}
    choice = Choice(
        file,
        second,
        Options(header, delimiter, decimal, encoding, na, transpose),
        missing and missing.value,
        columns,
        second_columns,
        exclude,
        labels,
        target,
        background,
    )
    fitting.run(chosen, choice, settings | fitting.parsed(parameters or []), output, resume)


def transform(
    model: Model,
    file: File,
    output: Annotated[Path, output_option("Where to write the outputs, as CSV or TSV.")],
    keep: Annotated[Words, option(DATA, "LIST", "Columns to copy, such as times or names.")] = None,
    columns: Columns = None,
    second: Second = None,
    second_columns: SecondColumns = None,
    missing: MissingOption = None,
    header: Header = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    na: NotAvailable = None,
    transpose: Transpose = None,
    backend: Annotated[
        str | None, option(NETWORK, "NAME", "emulator, lava or loihi2. Default: the model's.")
    ] = None,
) -> None:
    """Run the frozen network on a file. Columns and reading are as in fit, unless given."""
    from loihi_eig.cli import transforming
    from loihi_eig.cli.choosing import Choice

    check_paths(output, [model, file, second])
    options = Options(header, delimiter, decimal, encoding, na, transpose)
    choice = Choice(file, second, options, missing and missing.value, columns, second_columns)
    transforming.run(model, choice, keep or [], backend, output)


def report(
    model: Model,
    html: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="Also write one page, with the plots.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
) -> None:
    """Show what a model has learned, its circuit, and what it costs."""
    from loihi_eig.storage.loading import load

    if html:
        check_paths(html, [model])
    loaded = load(model)
    facts = loaded.report()
    typer.echo(json.dumps(facts.to_dict(), indent=2) if as_json else str(facts))
    if html:
        from loihi_eig.reporting import page

        with replacing(html) as draft:
            draft.write_text(page.html(loaded), encoding="utf-8")
