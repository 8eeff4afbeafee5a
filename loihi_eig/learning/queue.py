"""Rows that came a few at a time, and wait to be presented together.

A call costs many times more than a row. How a stream is cut changes nothing that is learned, so
small calls are joined, until the queue is full or the model is read.
"""

from loihi_eig.inputs.samples import Parts, joined

CALL_ROWS_MAX, QUEUE_ROWS_MAX = 16, 256


class Queue:
    def __init__(self) -> None:
        self.waiting: list[Parts] = []
        self.n_rows = 0

    def add(self, parts: Parts, n_rows: int) -> None:
        self.waiting.append(parts.copy())  # the user may fill them anew
        self.n_rows += n_rows

    def parts(self) -> Parts:
        return joined(self.waiting)
