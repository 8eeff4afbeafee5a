"""Which files and columns make up each view, and what a saved model remembers of that."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from loihi_eig.cli.messages import say
from loihi_eig.files.columns import Remembered, listed, recall, select
from loihi_eig.files.opening import open_source
from loihi_eig.files.source import Options, Source
from loihi_eig.files.survey import Survey
from loihi_eig.files.views import View
from loihi_eig.storage.loading import Saved

Words = Sequence[str] | None


class Choice(NamedTuple):
    """What the user has said about the data. None is what they have not."""

    file: str
    second: str | None
    options: Options
    missing: str | None
    columns: Words = None
    second_columns: Words = None
    exclude: Words = None
    labels: str | None = None
    target: Words = None
    background: Words = None

    def sources(self) -> list[Source]:
        return [open_source(file, self.options) for file in (self.file, self.second) if file]

    def following(self, notes: dict[str, Any]) -> "Choice":
        """With what was left unsaid as it was when the model was fitted."""
        said = {name: value for name, value in self.options._asdict().items() if value is not None}
        earlier: dict[str, Any] = {
            name: notes.get(name) for name in NOTED if getattr(self, name) is None
        }
        return self._replace(options=Options(**notes.get("options", {}) | said), **earlier)


NOTED = ("missing", "labels", "target", "background")


def notes_on(choice: Choice, views: Sequence[View]) -> dict[str, Any]:
    remembered = [
        Remembered([source.names[i] for i in columns], columns, len(source.names), means.tolist())
        for source, columns, means in views
    ]
    return {name: getattr(choice, name) for name in NOTED} | {
        "options": choice.options._asdict(),
        "views": [view._asdict() for view in remembered],
        "one_file": views[0].source is views[-1].source,
    }


def remembered_views(saved: Saved) -> list[Remembered]:
    """A model that was saved from Python knows only its sizes, and perhaps its first names."""
    if "views" in saved.notes:
        return [Remembered(**view) for view in saved.notes["views"]]
    model = saved.model
    views: list[Remembered] = []
    for means in filter(len, np.split(model.mean_, [model.n_features_in_])):
        names = [] if views else list(getattr(model, "feature_names_in_", []))
        n = len(means)
        views.append(Remembered(names or [""] * n, list(range(n)), n, means.tolist()))
    return views


def recalled_view(source: Source, known: Remembered, words: Words) -> View:
    columns = select(source, words) if words else recall(source, known)
    if len(columns) != len(known.names):
        raise ValueError(
            f"{len(columns)} columns of {source.title} are chosen, but the model learned from "
            f"{len(known.names)}. Choose as many."
        )
    return View(source, columns, np.array(known.means))


def new_view(survey: Survey, words: Words, taken: set[int]) -> View:
    """The columns asked for, or else all that can be channels; in both cases, less ``taken``."""
    source = survey.source
    usable = (i for i in range(len(source.names)) if not survey.why_no_channel(i))
    columns = [i for i in (select(source, words) if words else usable) if i not in taken]
    if not columns:
        announce_left_out(survey, taken)
        raise ValueError(f"No column of {source.title} is left. Choose some with --columns.")
    return View(source, columns, survey.means[columns])


def announce(survey: Survey, view: View, role: str) -> None:
    source, columns, (least, most) = view.source, view.columns, survey.ranges
    say(f"{role}: {len(columns):,} of the columns in {source.title}: {listed(source, columns)}.")
    if constant := [i for i in columns if least[i] == most[i]]:
        say(f"Constant, and so without effect: {listed(source, constant)}.")


def announce_left_out(survey: Survey, used: set[int], is_chosen: bool = False) -> None:
    source, reasons = survey.source, defaultdict(list)
    for i in sorted(set(range(len(source.names))) - used):
        reasons[(not is_chosen and survey.why_no_channel(i)) or "not chosen"].append(i)
    for reason, columns in reasons.items():
        say(f"Left out of {source.title}, as {reason}: {listed(source, columns)}.")
