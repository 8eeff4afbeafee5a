"""Whether a model from a file fits together. Compiled kernels check no index, so this comes first.

The measure is a new model with the same settings: learning changes its numbers, not its shapes.
"""

from numbers import Number
from typing import Any

import numpy as np

from loihi_eig.cells.cells import Cells
from loihi_eig.learning import encoder
from loihi_eig.learning.change import ChangeDetector
from loihi_eig.learning.learner import Learner
from loihi_eig.learning.moments import Moments
from loihi_eig.processes import limits
from loihi_eig.processes.binary_eigen import Timing
from loihi_eig.processes.circuit import Circuit
from loihi_eig.processes.networks import Layout
from loihi_eig.storage.tree import RECORD_NAMES, ROOT, fields_of
from loihi_eig.validation import check_settings

CONSTANT = (Layout, Cells, Timing, encoder.SampleForm)
# Arrays that learning reshapes. A kernel sees only the patterns, which have a check of their own.
RESHAPED = {(ChangeDetector, "move"), (Moments, "patterns")}


def check_model(model: Any) -> None:
    """Raise ``ValueError``, naming the first part that does not fit."""
    learner, path = model._learner, f"{ROOT}/_learner"
    fresh = untrained(model)
    compare(learner, fresh._learner, path)
    require(min(learner.chunk_rows, learner.rows_to_checkpoint) >= 1, f"{path}'s block")
    if isinstance(learner, Learner):
        check_learner(learner, fresh._learner, path)
    compare(model._reading[0].network, fresh._reading[0].network, f"{ROOT}/_reading")


def untrained(model: Any) -> Any:
    """A model that has just begun with the same settings, and has been read out."""
    settings = dict(model._settings)
    check_settings(settings)
    if settings["backend"] != "reference":
        settings["backend"] = "emulator"  # the same state, and it needs no Lava
    fresh = type(model)(**settings)
    fresh._settings, fresh._reading = settings, None
    fresh._learner = fresh._new_learner(model._learner.layout.views, None, 0)
    with np.errstate(all="ignore"):
        fresh.components_  # noqa: B018
    return fresh


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} does not fit the rest of the model")


def compare(saved: Any, fresh: Any, path: str) -> None:
    """Numbers may differ, and lists may have grown."""
    is_record = type(fresh) in RECORD_NAMES
    if not (is_record or isinstance(fresh, np.ndarray | dict | list | tuple)):
        return
    if isinstance(fresh, np.ndarray) and isinstance(saved, Number):
        return  # one value for all; a kernel would refuse its type
    require(type(saved) is type(fresh), path)
    if isinstance(fresh, np.ndarray):
        require((saved.shape, saved.dtype) == (fresh.shape, fresh.dtype), f"the shape of {path}")
    elif isinstance(fresh, CONSTANT):
        require(saved == fresh, path)
    elif isinstance(fresh, Circuit):
        limits.check(saved)  # which also admits only the chip's own variables into a kernel
        require([p[:3] for p in saved.populations] == [p[:3] for p in fresh.populations], path)
    elif is_record or isinstance(fresh, dict):
        parts, expected = (fields_of(saved), fields_of(fresh)) if is_record else (saved, fresh)
        for name, part in expected.items():
            if name not in parts:
                raise ValueError(f"{path}/{name} is missing")
            if (type(fresh), name) not in RESHAPED:
                compare(parts[name], part, f"{path}/{name}")
    else:
        require(isinstance(fresh, list) or len(saved) == len(fresh), f"the length of {path}")
        for i, pair in enumerate(zip(saved, fresh, strict=False)):
            compare(*pair, f"{path}/{i}")


def check_learner(learner: Learner, fresh: Learner, path: str) -> None:
    """What a new learner lacks, and the values that serve as indices."""
    span = fresh.block_span()
    for i, saved in enumerate(learner.window.spans):
        compare(saved, span, f"{path}/window/spans/{i}")
    if learner.last_filters is not None:
        compare(learner.last_filters, fresh.initial.forward, f"{path}/last_filters")
    shapes = span.patterns.shape, span.patterns[:, :0].shape
    for sums in (learner.moments, learner.measured):
        require(sums.patterns.shape in shapes, f"the shape of {path}'s patterns")
    groups = learner.backlog.sources[:, encoder.GROUP]
    require(np.isin(groups, range(len(learner.roles))).all(), f"{path}/backlog")
