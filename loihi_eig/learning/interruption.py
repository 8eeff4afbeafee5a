"""Ctrl-C, held back until the model is whole."""

# signal.signal wraps this in enum look-ups that take half as long as learning from a row.
import _signal  # type: ignore[import-not-found]
from collections.abc import Callable
from types import FrameType
from typing import Any


class HeldInterrupt:
    """Inside this context, SIGINT's handler runs only on ``deliver()``, or at the end.

    While ``is_lifted`` it runs at once. Signals reach only the main thread, so on any other
    there is nothing to hold.
    """

    handler: Callable[..., Any] | None = None
    pending: tuple[int, FrameType | None] | None = None
    is_lifted = False

    def __enter__(self) -> None:
        if callable(handler := _signal.getsignal(_signal.SIGINT)):
            self.handler = handler
            try:
                _signal.signal(_signal.SIGINT, self.receive)
            except ValueError:
                self.handler = None

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if self.handler:
            _signal.signal(_signal.SIGINT, self.handler)
            if self.pending and not isinstance(error, KeyboardInterrupt):
                self.deliver()

    def receive(self, number: int, frame: FrameType | None) -> None:
        self.pending = number, frame
        if self.is_lifted and self.handler:
            self.handler(number, frame)
            self.pending = None  # only if it returned: a compiler's callback may swallow its error

    def deliver(self) -> None:
        if self.pending and self.handler:
            pending, self.pending = self.pending, None
            self.handler(*pending)
