"""One pass over a file, to learn what each column holds. Text is parsed only this once."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from loihi_eig.files.numerals import DRESSED, MISSING
from loihi_eig.files.source import Chunk, Source
from loihi_eig.files.spool import Spool
from loihi_eig.reference.arrays import Floats

CLASSES_MAX = 10_000
RUN_MIN = 8  # steps that a clock rises in a row; fewer may be chance
# A clock's steps are within this factor of their median, even if rounded; so many of them, even
# with gaps. Of a sorted channel's steps, half are.
EVEN_STEPS, EVEN_SHARE = 2.001, 0.9
LABEL_NAME = re.compile(r"(label|class|target|group|condition|trial|subject)s?", re.IGNORECASE)
TIME_NAME = re.compile(r"\W*(t|(time|date)\w*|(sample|frame|sec|second|ms)s?)\b.*", re.IGNORECASE)
ROW_NAME = re.compile(r"#|id|index|\w+[ _]id|unnamed: 0", re.IGNORECASE)


class Survey:
    """In the chunks that it gives again, the column ``labels`` holds indices into ``classes``."""

    def __init__(self, source: Source, labels: int | None, progress: Callable[[int], object]):
        self.source, self.labels, width = source, labels, len(source.names)
        self.n_rows = 0
        self.n_numbers, self.n_texts = np.zeros((2, width), np.int64)
        self.n_rises, self.n_falls, self.n_even = np.zeros((3, width), np.int64)
        self.has_fractions = np.zeros(width, bool)
        self.sums = np.zeros(width)
        self.ranges = np.full((2, width), np.nan)  # the least and the most
        self.last = np.empty((0, width))
        self.first_text: dict[int, tuple[int, str]] = {}  # by column: its row, and the text
        self.classes: dict[str, int] = {}
        self.spool = Spool(width + 1)
        for chunk in source.chunks(source.chunk_rows):
            self.take(chunk)
            coded = self.coded(chunk)
            if source.is_table:
                self.spool.append(np.column_stack([coded.values, coded.rows]))
            progress(len(chunk.rows))
        if not self.n_rows:
            raise ValueError(f"{source.title} has no rows. Give a file with samples.")

    def take(self, chunk: Chunk) -> None:
        is_finite = np.isfinite(chunk.values)
        values = np.where(is_finite, chunk.values, np.nan)
        self.n_rows += len(values)
        self.n_numbers += is_finite.sum(axis=0)
        self.ranges[0] = np.fmin(self.ranges[0], np.fmin.reduce(values))
        self.ranges[1] = np.fmax(self.ranges[1], np.fmax.reduce(values))
        with np.errstate(all="ignore"):
            self.sums += np.nansum(values, axis=0)
            if chunk.is_text is not None:
                self.take_steps(values)
                self.take_texts(chunk, chunk.is_text)

    def take_steps(self, values: Floats) -> None:
        steps, self.last = np.diff(np.vstack([self.last, values]), axis=0), values[-1:]
        self.has_fractions |= (np.abs(values - np.rint(values)) > 0).any(axis=0)
        self.n_rises += (steps > 0).sum(axis=0)
        self.n_falls += (steps < 0).sum(axis=0)
        if len(steps):
            ratios = steps / np.sort(steps, axis=0)[len(steps) // 2]
            self.n_even += ((ratios < EVEN_STEPS) & (ratios > 1 / EVEN_STEPS)).sum(axis=0)

    def take_texts(self, chunk: Chunk, is_text: np.ndarray) -> None:
        self.n_texts += is_text.sum(axis=0)
        for column in np.flatnonzero(is_text.any(axis=0)).tolist():
            i = int(is_text[:, column].argmax())
            self.first_text.setdefault(column, (chunk.rows[i], chunk.cells[column][i].strip()))

    def coded(self, chunk: Chunk) -> Chunk:
        if self.labels is None:
            return chunk
        column = chunk.values[:, self.labels]
        texts = chunk.cells[self.labels] if chunk.cells else [""] * len(column)
        classes = map(class_of, texts, column.tolist())
        column[:] = [
            self.classes.setdefault(name, len(self.classes)) if name else np.nan for name in classes
        ]
        if len(self.classes) > CLASSES_MAX:
            raise ValueError(
                f"{self.source.title}, {self.source.label(self.labels)} has over {CLASSES_MAX:,} "
                "different values. Give --labels a column of classes."
            )
        return chunk

    def chunks(self, size: int) -> Iterator[Chunk]:
        if not self.source.is_table:
            yield from map(self.coded, self.source.chunks(size))
        for start in range(0, self.spool.n_rows, size):
            rows = self.spool.read(start, start + size)
            yield Chunk(rows[:, :-1], rows[:, -1].astype(np.int64))

    @property
    def means(self) -> Floats:
        return np.clip(self.sums / np.maximum(self.n_numbers, 1), *self.ranges)

    def why_no_channel(self, column: int) -> str | None:
        """Why the column is left out, unless it is asked for. An array is taken as it is."""
        numbers, texts = self.n_numbers[column], self.n_texts[column]
        name = self.source.names[column]
        if not numbers + texts:
            return "empty"
        if not self.source.is_table:
            return None
        if ROW_NAME.fullmatch(name) or (column == 0 and not name and any(self.source.names[1:2])):
            return "row names"
        if texts > numbers and not DRESSED.fullmatch(self.first_text[column][1]):
            return "text"
        if self.is_clock(column):
            return "time or row numbers"
        return "labels" if self.is_label(column) else None

    def is_clock(self, column: int) -> bool:
        """By its name, if it mostly rises; or by rising evenly, where a clock would stand."""
        rises, falls = self.n_rises[column], self.n_falls[column]
        if TIME_NAME.fullmatch(self.source.names[column]):
            return bool(rises > RUN_MIN * falls)
        is_even = rises >= RUN_MIN and self.n_even[column] >= EVEN_SHARE * (rises + falls)
        return bool(is_even and not falls and not self.n_numbers[:column][1:].any())

    def is_label(self, column: int) -> bool:
        """Whole numbers under a label's name; or 0 and 1, after channels that are not whole."""
        if self.has_fractions[column] or not (name := self.source.names[column]):
            return False
        is_flag = self.ranges[:, column].tolist() == [0, 1] and self.has_fractions[:column].any()
        return bool(
            LABEL_NAME.fullmatch(name) or (is_flag and not self.n_numbers[column + 1 :].any())
        )

    def check_channel(self, column: int) -> None:
        if column in self.first_text:
            row, text = self.first_text[column]
            raise self.source.not_a_number(row, column, text)
        if not self.n_numbers[column]:
            label = self.source.label(column)
            raise ValueError(f"{self.source.title}, {label} holds no number. Leave it out.")


def class_of(text: str, number: float) -> str:
    """One spelling for 1, 1.0 and 1,0, and "" for no label. "None" is a treatment like another."""
    if number == number:
        return f"{number + 0:.17g}" if number % 1 == 0 else repr(number)
    return "" if text.strip().casefold() in MISSING - {"none", "-"} else text.strip()
