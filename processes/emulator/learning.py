"""Applies one rule at the end of an epoch.

Each side of a projection has a work array. Its row 0 holds the spike times, and each trace's
history follows.
"""

from functools import cache
from typing import Any

from loihi_eig.processes.emulator.arithmetic import rounding_bias
from loihi_eig.processes.emulator.jit import shared, vectorised
from loihi_eig.processes.emulator.lanes import Array, Lanes, as_lanes
from loihi_eig.processes.emulator.loops import when
from loihi_eig.processes.emulator.plan import SKIP_MASK, TRACES, RuleForm
from loihi_eig.processes.emulator.synapses import Update
from loihi_eig.processes.emulator.traces import Replay, history_rows, note_times
from loihi_eig.processes.emulator.transport import clear, copy
from loihi_eig.processes.rules import SYNAPTIC_VARIABLES

PARAMETERS = (
    "weights",
    "d_tags",
    "tags",
    "pre",
    "post",
    "x_work",
    "y_work",
    "numbers",
    "retentions",
)
EPOCH_PARAMETERS = ("epoch", "epochs", "x_draw", "y_draw", "rounding_draw")


def work_rows(traces: int, epoch: int) -> int:
    return 1 + traces * history_rows(epoch)


@cache
def learning_function(rule: RuleForm) -> Any:
    """Rules that differ only in which y traces they read share it, with those ``moved``."""

    @vectorised
    @shared
    def learn(
        weights: Array,
        d_tags: Array,
        tags: Array,
        pre: Array,
        post: Array,
        x_work: Array,
        y_work: Array,
        numbers: Array,
        retentions: Array,
        epoch: Lanes,
        epochs: Lanes,
        x_draw: Lanes,
        y_draw: Lanes,
        rounding_draw: Lanes,
        teaching: Array,
        moved: Lanes,
    ) -> None:
        times = {"x": x_work[0], "y": y_work[0]}
        taught = [moved + int(name[1]) for name in rule.traces if rule.graded and name[0] == "y"]
        if rule.graded and any(term.dependency == "y0" for term in rule.terms):
            note_times(times["y"], teaching[0], epoch)
        for number in taught:
            copy(post[number - 1], teaching[number])
        traces = {}
        for name in rule.traces:
            values, work, draw = (pre, x_work, x_draw) if name[0] == "x" else (post, y_work, y_draw)
            first = moved if name[0] == "y" else as_lanes(0)
            row, index = first + int(name[1]) - 1, first + TRACES.index(name)
            history = work.after(history_rows(epoch) * row + 1)
            traces[name] = Replay(
                values[row], work[0], history, epoch, numbers[index], retentions[index], draw
            )
        is_due = epochs & numbers[SKIP_MASK] == 0
        has_spike_terms = any(term.dependency != "u" for term in rule.terms)
        with when(is_due | has_spike_terms):
            synapses = dict(zip(SYNAPTIC_VARIABLES, (weights, d_tags, tags), strict=True))
            bias = rounding_bias(rounding_draw)
            Update(
                rule.terms, synapses, x_work[0], y_work[0], traces, numbers, is_due, bias
            ).apply()
        for number in taught:  # Lava keeps what the neuron wrote, undecayed
            copy(post[number - 1], teaching[number])
        for side in times.values():
            clear(side)

    return learn
