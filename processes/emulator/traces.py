"""Spike times and traces over one epoch.

``times`` holds each neuron's last spike, counted from 1 within the epoch, or 0 for none.
Like Lava, these functions only note spikes as they come, and replay the epoch at its end.
"""

from typing import Any

from loihi_eig.processes import chip
from loihi_eig.processes.emulator.jit import vectorised
from loihi_eig.processes.emulator.lanes import FLOAT, INT32, Array, Cell, Lanes, as_lanes, where
from loihi_eig.processes.emulator.loops import blocks, span, when
from loihi_eig.processes.emulator.transport import copy

BYTE = 0xFF


def jump(trace: Lanes, impulse: Lanes) -> Lanes:
    return (trace + impulse).clamp(0, chip.TRACE_MAX)


@vectorised
def note_times(times: Array, spikes: Array, time: Lanes) -> None:
    for i in blocks(times.size):
        times[i] = where(spikes[i] == 0, times[i], time)


@vectorised
def note_payloads(trace: Array, times: Array, spikes: Array, time: Lanes) -> None:
    """``note_times``, and overwrite a trace with the low byte of half the payload.

    Ties round to even.
    """
    for i in blocks(trace.size):
        payload = spikes[i]
        half = (payload + ((payload >> 1) & 1)) >> 1
        trace[i] = where(payload == 0, trace[i], half & BYTE)
        times[i] = where(payload == 0, times[i], time)


@vectorised
def note_repeats(trace: Array, spikes: Array, times: Array, impulse: Lanes) -> None:
    """A spike that is not its neuron's first of the epoch adds its impulse at once."""
    for i in blocks(trace.size):
        trace[i] = where((spikes[i] != 0) & (times[i] != 0), jump(trace[i], impulse), trace[i])


def history_rows(epoch: Any) -> Any:
    """The rows of work that a ``Replay`` needs."""
    return epoch + 2


class Replay:
    """Takes a trace to the end of the epoch, and can then tell its value at any time.

    Most often the trace holds still, and the first row of its history, with the values before
    the spikes, is all that has to be kept.
    """

    def __init__(
        self,
        trace: Array,
        times: Array,
        work: Array,
        epoch: Lanes,
        impulse: Lanes,
        retention: Lanes,
        draw: Lanes,
    ) -> None:
        self.trace, self.times = trace, times
        self.at_spike, self.history = work[0], work.after(1)
        is_still = Cell(undoes_decay(retention, draw))
        with when(is_still.value):
            for i in blocks(trace.size):
                before = self.history[0][i] = trace[i]
                self.at_spike[i] = where(times[i] != 0, jump(before, impulse), before)
                is_still.value &= (before & ~chip.TRACE_MAX == 0).reduce("and")
        self.has_decayed = ~is_still.value
        with when(is_still.value & (impulse != 0)):
            copy(trace, self.at_spike)
        with when(self.has_decayed):
            for time in span(1, epoch + 1):
                for i in blocks(trace.size):
                    exact = retention * trace[i]
                    whole = exact.call("floor")
                    value, spiked = whole.to(INT32) + (draw < exact - whole), times[i] == time
                    trace[i] = self.history[time][i] = where(spiked, jump(value, impulse), value)
                    self.at_spike[i] = where(spiked, trace[i], self.at_spike[i])

    def at(self, time: Lanes, i: Any) -> Lanes:
        """The trace at the time of another neuron's spike."""
        recorded = self.history[where(self.has_decayed, time, 0)][i]
        return where(~self.has_decayed & (self.times[i] <= time), self.trace[i], recorded)


def undoes_decay(retention: Lanes, draw: Lanes) -> Lanes:
    """Whether this draw rounds every decayed value in a trace's range back to what it was."""
    margin = (as_lanes(1, FLOAT) - retention) * (chip.TRACE_MAX + 2)
    return (margin < draw) & (draw + margin < 1)


def simultaneous(times: Array, start: Lanes) -> tuple[Lanes, Lanes]:
    """The end and the time of the next run of neurons whose spikes, if any, are simultaneous."""
    stop, time = Cell(start), Cell(times[start])
    for i in blocks(times.size, start):
        with when(stop.value == i.start):
            with when(time.value == 0, likely=False):
                time.value = times[i].reduce("smax")
            with when(((times[i] == time.value) | (times[i] == 0)).reduce("and")):
                stop.value += max(i.width, 1)
    with when(stop.value == start, likely=False):
        stop.value, time.value = start + 1, times[start]
    return stop.value, time.value
