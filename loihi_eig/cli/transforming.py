"""``loihi-eig transform``. It holds one chunk of the file at a time."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import typer

from loihi_eig.cli.choosing import Choice, recalled_view, remembered_views
from loihi_eig.cli.messages import progress, say
from loihi_eig.files.columns import listed, select
from loihi_eig.files.numerals import is_number
from loihi_eig.files.opening import READERS
from loihi_eig.files.output import replacing
from loihi_eig.files.source import Chunk, Source
from loihi_eig.files.views import Gaps, View, side_by_side
from loihi_eig.reference.arrays import Floats
from loihi_eig.storage import loading

FORMULA_STARTS = tuple("=+-@\t\r")


def run(path: Path, choice: Choice, keep: Sequence[str], backend: str | None, output: Path) -> None:
    if output.suffix.lower() in (*READERS, ".xlsx"):
        raise ValueError(f"{output} would hold text. Name it .csv or .tsv.")
    saved = loading.read(path)
    model, choice = saved.model, choice.following(saved.notes)
    sources, gaps = choice.sources(), Gaps(choice.missing)
    views, kept_columns = views_of(saved, choice, sources), select(sources[0], keep)
    vars(model).pop("feature_names_in_", None)  # the columns are matched by now
    model.set_output(transform="default").set_params(backend=backend or model.backend)

    if not (names := list(model.get_feature_names_out())):
        raise ValueError(f"{path} has kept no component. Fit again, with a lower min_correlation.")
    header = [sources[0].names[i] or f"column{i + 1}" for i in kept_columns] + names
    header += [f"{name}_second" for name in names] * (len(views) - 1)
    size, n_rows = min(source.chunk_rows for source in sources), 0
    with (
        replacing(output) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
        progress("Transforming") as bar,
    ):
        delimiter = "\t" if output.suffix.lower() == ".tsv" else ","
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        writer.writerow(map(inert, header))
        for chunks in side_by_side(sources, [source.chunks(size) for source in sources]):
            values, kept = gaps.mend([(view, chunks[view.source]) for view in views])
            if len(values):
                copies = [copied(chunks[sources[0]], column)[kept] for column in kept_columns]
                writer.writerows(zip(*copies, *outputs(model, values).T.tolist(), strict=True))
            n_rows += len(values)
            bar.update(len(kept))
        if not n_rows:
            raise ValueError(f"{sources[0].title} has no complete row. Try --missing mean.")
    say(*(remark for source in sources for remark in source.remarks), *gaps.remarks())
    typer.echo(f"Wrote {n_rows:,} rows to {output}.")


def views_of(saved: loading.Saved, choice: Choice, sources: list[Source]) -> list[View]:
    """The first view; and the second, if the model has scores for it and the files hold it."""
    known, is_asked = remembered_views(saved), choice.second or choice.second_columns
    views = [recalled_view(sources[0], known[0], choice.columns)]
    if len(saved.model.mean_) == saved.model.n_features_in_:
        if is_asked:
            name = type(saved.model).__name__
            raise ValueError(f"{name} transforms one view. Remove --second and --second-columns.")
    elif is_asked:
        views.append(recalled_view(sources[-1], known[1], choice.second_columns))
    elif saved.notes.get("one_file") and len(sources[0].names) == known[1].width:
        views.append(recalled_view(sources[0], known[1], None))
    for source, columns, _ in views:
        say(f"Used {len(columns):,} of the columns in {source.title}: {listed(source, columns)}.")
    return views


def outputs(model: Any, values: Floats) -> Floats:
    if values.shape[1] == model.n_features_in_:
        return model.transform(values)
    return np.hstack(model.transform(*np.hsplit(values, [model.n_features_in_])))


def copied(chunk: Chunk, column: int) -> np.ndarray:
    if chunk.cells:
        return np.array([inert(cell) for cell in chunk.cells[column]], object)
    return chunk.values[:, column].astype(object)


def inert(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would take it for a formula."""
    return (
        f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) and not is_number(text) else text
    )
