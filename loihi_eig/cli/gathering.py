"""From the user's files to the samples that a task learns from."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from loihi_eig.cli import choosing
from loihi_eig.cli.choosing import Choice
from loihi_eig.cli.classes import BACKGROUND, NEITHER, TARGET, Classes
from loihi_eig.cli.messages import progress, say
from loihi_eig.cli.samples import Samples
from loihi_eig.cli.tasks import Task
from loihi_eig.files.columns import Remembered, feature_names, select
from loihi_eig.files.source import Chunk, Source
from loihi_eig.files.survey import Survey
from loihi_eig.files.views import Gaps, View, side_by_side
from loihi_eig.reference.arrays import Floats


def check_choice(task: Task, choice: Choice, has_second_view: bool) -> None:
    """Refuse options that the task would ignore, and ask for those that it needs."""
    name = task.estimator
    if not task.has_classes and (choice.labels or choice.target or choice.background):
        raise ValueError(f"{name} takes no classes. Leave the column out with --exclude.")
    if task.has_classes and not (choice.labels or (choice.second and not choice.target)):
        raise ValueError(
            f"{name} needs two groups of rows. Name a column of classes with --labels, or a file "
            "of background rows with --second."
        )
    if task.n_views == 2 and not (choice.second or choice.second_columns or has_second_view):
        raise ValueError(f"{name} needs two views. Add --second-columns LIST or --second FILE.")
    if task.n_views == 1 and (choice.second_columns or (choice.second and not task.has_classes)):
        raise ValueError(f"{name} takes one view. Remove --second and --second-columns.")


class Gathering:
    """Reads the files once, and chooses the views: anew, or as ``known`` to a saved model."""

    def __init__(self, task: Task, choice: Choice, known: list[Remembered]) -> None:
        self.task, self.choice, self.gaps = task, choice, Gaps(choice.missing)
        self.sources = first, *_ = choice.sources()
        last, self.classes = self.sources[-1], None
        for source, words in ((first, choice.columns), (last, choice.second_columns)):
            select(source, words or [])  # a slip of the pen shows before a long file is read
        self.excluded = set(select(first, choice.exclude or []))
        labels = label_column(last, choice.labels)
        self.surveys = {s: surveyed(s, labels if s is last else None) for s in self.sources}
        self.taken: dict[Source, set[int]] = {source: set() for source in self.sources}
        if labels is not None:
            self.classes = Classes(self.surveys[last], labels, choice)
            self.taken[last].add(labels)
        self.views = self.recalled_views(known) if known else self.new_views()
        roles = ["Used"] if len(self.views) == 1 else ["First view", "Second view"]
        for view, role in zip(self.views, roles, strict=True):
            self.admit(view, role)
        choosing.announce_left_out(self.surveys[first], self.taken[first], bool(choice.columns))
        if last is not first and task.n_views == 2:
            is_chosen = bool(choice.second_columns)
            choosing.announce_left_out(self.surveys[last], self.taken[last], is_chosen)

    def recalled_views(self, known: list[Remembered]) -> list[View]:
        sources = self.sources[0], self.sources[-1]
        lists = self.choice.columns, self.choice.second_columns
        return list(map(choosing.recalled_view, sources, known, lists))

    def new_views(self) -> list[View]:
        first, last, choice = self.sources[0], self.sources[-1], self.choice
        taken, seconds = self.excluded | self.taken[first], []
        if self.task.n_views == 2:
            excluded = self.excluded if last is first else set()
            seconds = [choosing.new_view(self.surveys[last], choice.second_columns, excluded)]
            if last is first and not choice.columns:
                taken |= set(seconds[0].columns)
        return [choosing.new_view(self.surveys[first], choice.columns, taken), *seconds]

    def admit(self, view: View, role: str) -> None:
        survey = self.surveys[view.source]
        for column in view.columns:
            survey.check_channel(column)
        self.taken[view.source] |= set(view.columns)
        choosing.announce(survey, view, role)

    @property
    def feature_names(self) -> list[str] | None:
        source, columns, _ = self.views[0]
        return feature_names([source.names[column] for column in columns])

    @property
    def notes(self) -> dict[str, Any]:
        return choosing.notes_on(self.choice, self.views)

    def samples(self) -> Samples:
        samples = Samples(self.task, [len(view.columns) for view in self.views])
        counts = np.zeros(2, int)
        has_two_files = self.task.has_classes and not self.classes
        for values, marks in self.file_by_file() if has_two_files else self.row_by_row():
            samples.append(values, marks)
            counts += np.bincount(marks, minlength=2)
        say(*self.gaps.remarks())
        if samples.n_rows < 2:
            raise ValueError(
                f"{self.sources[0].title} has too few complete rows: {samples.n_rows}. Give at "
                "least 2, or leave out the columns that have gaps."
            )
        if self.task.has_classes:
            self.review_groups(counts)
        return samples

    def review_groups(self, counts: np.ndarray) -> None:
        for role, group, source in zip(
            ("Target", "Background"), (TARGET, BACKGROUND), self.sources * 2, strict=False
        ):
            origin = self.classes.shown(group) if self.classes else source.title
            say(f"{role}: {counts[group]:,} rows ({origin}).")
        if self.classes and NEITHER in self.classes.groups:
            say(f"Left out, as in neither group: the rows of {self.classes.shown(NEITHER)}.")
        if counts.min() < 2:
            raise ValueError("Each group needs at least 2 rows. Choose other classes.")

    def chunks(self, sources: list[Source]) -> Iterator[dict[Source, Chunk]]:
        size = min(source.chunk_rows for source in sources)
        return side_by_side(sources, [self.surveys[source].chunks(size) for source in sources])

    def row_by_row(self) -> Iterator[tuple[Floats, np.ndarray]]:
        """Each row's mark is its group; or, with no groups, whether a dropped row precedes it."""
        was_kept = True
        for chunks in self.chunks(self.sources):
            parts = [(view, chunks[view.source]) for view in self.views]
            if self.classes:
                marks, n_unlabelled = self.classes.of(chunks[self.classes.source])
                values, kept = self.gaps.mend(parts, marks != NEITHER)
                self.gaps.n_rows += n_unlabelled
            else:
                values, kept = self.gaps.mend(parts)
                marks, was_kept = 1 - np.append(was_kept, kept[:-1]), kept[-1]
            yield values, marks[kept]

    def file_by_file(self) -> Iterator[tuple[Floats, np.ndarray]]:
        """The target's file, then the same columns of the background's."""
        source, known = self.sources[1], Remembered(**self.notes["views"][0])
        columns = choosing.recalled_view(source, known, None).columns
        background = View(source, columns, self.surveys[source].means[columns])
        self.admit(background, "Used")
        for view, group in ((self.views[0], TARGET), (background, BACKGROUND)):
            for chunks in self.chunks([view.source]):
                values, _ = self.gaps.mend([(view, chunks[view.source])])
                yield values, np.full(len(values), group)


def label_column(source: Source, word: str | None) -> int | None:
    if word is None:
        return None
    if len(columns := select(source, [word])) > 1:
        raise ValueError(f"--labels {word} names {len(columns)} columns. Name one.")
    return columns[0]


def surveyed(source: Source, labels: int | None) -> Survey:
    with progress("Reading") as bar:
        survey = Survey(source, labels, bar.update)
    width = len(source.names)
    say(f"Read {source.title}: {survey.n_rows:,} rows, {width:,} column{'s' * (width > 1)}.")
    say(*source.remarks)
    return survey
