"""``loihi-eig fit``."""

import ast
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import typer

from loihi_eig.cli.choosing import Choice, remembered_views
from loihi_eig.cli.gathering import Gathering, check_choice
from loihi_eig.cli.messages import INTERRUPTED, OPTIONS, progress, say
from loihi_eig.cli.samples import Samples
from loihi_eig.cli.tasks import Task
from loihi_eig.inputs.glitches import GlitchWarning
from loihi_eig.learning.interruption import HeldInterrupt
from loihi_eig.learning.stopping import PRESENTATIONS_MAX
from loihi_eig.learning.training import SAMPLE_ROWS, watching
from loihi_eig.reference.arrays import Floats
from loihi_eig.reference.metrics import row_cosines, subspace_error
from loihi_eig.storage import loading, saving
from loihi_eig.validation import check_settings

ROUND_ROWS = 2**15  # at least, between two looks at a resumed model
SETTLED = 5e-5  # sin² of the outputs' turn, while the rows seen grow by half
AGREEMENTS = 2  # in a row
VALUES_SHOWN = 16


def parsed(assignments: Sequence[str]) -> dict[str, Any]:
    """``NAME=VALUE``: a number, true, false, none, or else a word."""
    settings = {}
    for assignment in assignments:
        name, is_pair, text = assignment.partition("=")
        if not is_pair:
            raise ValueError(f"--set {assignment} has no value. Write --set NAME=VALUE.")
        try:
            value = ast.literal_eval(text.capitalize())
        except (ValueError, SyntaxError):
            value = text
        settings[name.strip().replace("-", "_")] = value
    return settings


def run(task: Task, choice: Choice, settings: dict[str, Any], output: Path, resume: bool) -> None:
    saved = resumed(task, output) if resume else loading.Saved(task.kind(random_state=0), {})
    model, choice = saved.model, choice.following(saved.notes)
    configure(model, settings)
    check_choice(task, choice, has_second_view=saved.notes.get("one_file", False))
    data = Gathering(task, choice, remembered_views(saved) if resume else [])
    samples, seen = data.samples(), getattr(model, "n_samples_seen_", 0)
    if not resume and "n_components" not in settings:
        fit_default_to(model, min(samples.widths))
    names = vars(model).pop("feature_names_in_", data.feature_names)  # it is fed bare arrays

    wish, is_stopped = model.n_presentations, False
    goal = wish if wish != "auto" and wish > seen else None
    if resume or not samples.fit_in_memory:  # the rows come shuffled, so their numbers say nothing
        warnings.simplefilter("ignore", GlitchWarning)
    try:
        with progress("Learning", goal and goal - seen) as bar, watching(bar.update):
            (learn_on if resume else learn)(model, samples, goal)
    except KeyboardInterrupt:
        if getattr(model, "n_samples_seen_", 0) == seen:
            raise
        model.converged_, is_stopped = False, True
    if names is not None:
        model.feature_names_in_ = np.array(names, object)
    with HeldInterrupt():
        saving.write(model, output, data.notes)
    if is_stopped:
        say(f"Stopped after {model.n_samples_seen_:,} rows, and saved {output}.")
        say("To go on, give the same command with --resume.")
        raise typer.Exit(INTERRUPTED)
    if model.n_skipped_ and not (resume or samples.fit_in_memory):
        say(f"Skipped lone rows of over 50 times the usual size: {model.n_skipped_:,}.")
    conclude(task, model, output)


def resumed(task: Task, path: Path) -> loading.Saved:
    if not path.exists():
        raise ValueError(f"{path} does not exist, so there is nothing to resume. Remove --resume.")
    saved = loading.read(path)
    if type(saved.model) is not task.kind:
        found = type(saved.model).__name__
        raise ValueError(f"{path} holds a {found}, not a {task.estimator}. Name that task.")
    return saved


def configure(model: Any, settings: dict[str, Any]) -> None:
    """Refuse what is wrong with the settings before any file is read."""
    known = model.get_params()
    if "n_components" not in known and settings.get("n_components") == 1:  # a single neuron
        del settings["n_components"]
    for name in sorted(settings.keys() - known.keys()):
        raise ValueError(
            f"{type(model).__name__} takes no {OPTIONS.get(name, repr(name))}. "
            f"Its parameters are {', '.join(OPTIONS.get(name, name) for name in known)}."
        )
    check_settings(settings)
    model.set_params(**settings)
    if seen := getattr(model, "n_samples_seen_", 0):
        model._follow_settings()
        if isinstance(goal := settings.get("n_presentations"), int) and goal <= seen:
            raise ValueError(f"The model has seen {seen:,} rows. Set --presentations higher.")


def fit_default_to(model: Any, n_channels: int) -> None:
    """The default of two components would refuse a file with one channel."""
    if (getattr(model, "n_components", None) or 0) > n_channels:
        model.set_params(n_components=n_channels)


def shuffler(model: Any) -> np.random.Generator:
    seed = model.random_state if isinstance(model.random_state, int) else 0
    return np.random.default_rng([seed, getattr(model, "n_samples_seen_", 0)])


def learn(model: Any, samples: Samples, goal: int | None) -> None:
    """``fit``; or for a large file, ``fit`` on a fair sample and ``partial_fit`` on the rest."""
    if samples.fit_in_memory:
        return samples.feed(model.fit, samples.first(samples.n_rows))
    pieces, wish = samples.pieces(shuffler(model)), model.n_presentations
    piece = next(pieces)
    n_others = samples.n_rows - len(piece)
    try:
        model.set_params(n_presentations=min(goal, len(piece)) if goal else "auto")
        samples.feed(model.fit, piece)
    finally:
        model.set_params(n_presentations=wish)
    del piece
    present(model, samples, pieces, goal or model.n_samples_seen_ + n_others)


def present(model: Any, samples: Samples, pieces: Iterator[Floats], goal: int) -> None:
    while model.n_samples_seen_ < goal:
        samples.feed(model.partial_fit, next(pieces)[: goal - model.n_samples_seen_])


def learn_on(model: Any, samples: Samples, goal: int | None) -> None:
    """Up to the goal; or with none, through the whole file and until the outputs stand still."""
    pieces, start = samples.pieces(shuffler(model)), model.n_samples_seen_
    if goal or samples.task.keeps_order:  # STDP's field may drift for ever
        return present(model, samples, pieces, goal or start + max(samples.n_rows, ROUND_ROWS))
    probe = samples.first(SAMPLE_ROWS)[:, : model.components_.shape[1]]
    probe = (probe - probe.mean(axis=0)).T
    seen, agreements = start, 0
    while seen < start + samples.n_rows or (
        agreements < AGREEMENTS and seen < start + PRESENTATIONS_MAX
    ):
        before = model.components_ @ probe
        seen += max(seen // 2, ROUND_ROWS, min(samples.n_rows, samples.piece_rows))
        present(model, samples, pieces, seen)
        agreements = (agreements + 1) * stands_still(model, before, model.components_ @ probe)
    model.converged_ = agreements >= AGREEMENTS
    if not model.converged_:
        say(f"Warning: The weights had not settled after {seen:,} rows. Try another -k.")


def stands_still(model: Any, before: Floats, after: Floats) -> bool:
    if before.shape != after.shape or not len(after):
        return before.shape == after.shape
    # Where every direction is learned, as in ICA, the subspace cannot move but its rows can.
    if len(after) >= model.n_features_in_ and getattr(model, "ordered", True):
        return bool(np.mean(1 - row_cosines(before, after) ** 2) < SETTLED)
    return subspace_error(before, after) < SETTLED


def conclude(task: Task, model: Any, output: Path) -> None:
    values = model.eigenvalues_
    shown = [f"{value:.4g}" for value in values[:VALUES_SHOWN]] + ["…"] * (
        len(values) > VALUES_SHOWN
    )
    typer.echo(f"{task.eigenvalues}: {', '.join(shown) or 'none'}")
    typer.echo(f"Saved {output}, after {model.n_samples_seen_:,} rows were presented.")
