"""What the command says on stderr: remarks, progress, and errors of one line."""

import re
import sys
import warnings
from typing import Any

import typer
from tqdm import tqdm
from typer.core import TyperGroup

INTERRUPTED = 130  # what shells report after Ctrl-C
OPTIONS = {
    "n_components": "-k",
    "n_presentations": "--presentations",
    "random_state": "--seed",
    "backend": "--backend",
    "ridge": "--ridge",
    "spikes": "--spikes",
}
VIEWS = {"X": "the data", "Xi": "the data", "Y": "the second view", "Xb": "the second view"}


def say(*lines: str) -> None:
    for line in lines:
        tqdm.write(printable(line), sys.stderr)  # on a line of its own, even under a progress bar


def printable(text: str) -> str:
    """One line, in which a name from a file cannot steer the terminal."""
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))


def progress(action: str, total: int | None = None) -> tqdm:
    """A count of rows, which shows only if the work takes a while."""
    return tqdm(desc=action, total=total, unit=" rows", unit_scale=True, delay=0.5, mininterval=0.5)


def as_options(message: object) -> str:
    """The library's message, with the command's names for the parameters and the views."""
    pattern = rf"(?<!\S)({'|'.join(OPTIONS)})(=|(?<=n_components)|(?<=n_presentations))"
    text = re.sub(pattern, lambda match: OPTIONS[match[1]] + " " * bool(match[2]), str(message))
    text = re.sub(r"(?<!\S)(X|Xi|Y|Xb)(?= has| varies)", lambda match: VIEWS[match[1]], text)
    return text.replace("feature(s)", "channel(s)").replace(" set skip_", " use --set skip_")


def cause_of(error: Exception) -> str:
    if hasattr(error, "format_message"):  # a mistake in the command itself
        message = error.format_message()
        return message + ". Give one FILE, and join lists by commas." * (
            "extra argument" in message
        )
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, ValueError | OSError | ImportError | RuntimeError):
        return as_options(error)
    return f"{type(error).__name__}: {error}"


class PlainErrors(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_: say(f"Warning: {as_options(message)}")
                return super().invoke(ctx)
        except (typer.Exit, typer.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            say("Stopped. Nothing was written.")
            raise typer.Exit(INTERRUPTED) from None
        except Exception as error:
            say(f"Error: {cause_of(error)}")
            raise typer.Exit(getattr(error, "exit_code", 1)) from None
