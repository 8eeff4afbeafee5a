"""The running average of the weights. It removes the jitter that the last weights still have."""

from typing import NamedTuple

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.learning.weights import Weights

FORGOTTEN_SHARE = 0.25  # the start of the run, when the weights were still on their way
SPAN_SHARE = 1 / 12  # of the run so far, which one span may cover


class Span(NamedTuple):
    """Sums over a stretch of the stream."""

    rows: int
    reads: int
    forward: Floats
    lateral: Floats
    moments: Floats
    counts: Floats
    patterns: Floats
    learning_time: Floats  # Σ η, for each output

    @property
    def weights(self) -> Weights:
        return Weights(self.forward / self.reads, self.lateral / self.reads)


def joined(spans: list[Span]) -> Span:
    return Span(*(sum(values[1:], values[0]) for values in zip(*spans, strict=True)))


class Window:
    """The latest three quarters of the run, as a dozen or two spans."""

    def __init__(self) -> None:
        self.spans: list[Span] = []
        self.rows = 0

    def add(self, span: Span) -> None:
        self.rows += span.rows
        if self.spans and self.spans[-1].rows + span.rows <= SPAN_SHARE * self.rows:
            span = joined([self.spans.pop(), span])
        self.spans.append(span)
        kept = sum(span.rows for span in self.spans)
        while (
            len(self.spans) > 1
            and kept - self.spans[0].rows / 2 > (1 - FORGOTTEN_SHARE) * self.rows
        ):
            kept -= self.spans.pop(0).rows

    def halves(self) -> tuple[Span, Span]:
        """The older and the newer half of a window of two spans or more."""
        ends = np.cumsum([span.rows for span in self.spans])
        cut = 1 + int(np.abs(ends[:-1] - ends[-1] / 2).argmin())
        return joined(self.spans[:cut]), joined(self.spans[cut:])
