"""Spike times and traces over one epoch.

``times`` holds each neuron's last spike, counted from 1 within the epoch, or 0 for none.
Like Lava, these functions only note spikes as they come, and replay the epoch at its end.
"""

import numpy as np
from numpy import int32

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Integers
from loihi_eig.processes.emulator.arithmetic import clamp
from loihi_eig.processes.emulator.jit import called, inlined

BYTE = 0xFF


@inlined
def jump(trace: int32, impulse: int32) -> int32:
    return clamp(int32(trace + impulse), int32(0), int32(chip.TRACE_MAX))


@inlined
def note_times(times: Integers, spikes: Integers, time: int32) -> None:
    for i in range(len(times)):
        earlier = times[i]
        times[i] = time if spikes[i] else earlier


@inlined
def note_payloads(trace: Integers, spikes: Integers) -> None:
    """Overwrite a trace with the low byte of half the payload, ties rounding to even."""
    for i in range(len(trace)):
        payload, earlier = spikes[i], trace[i]
        half = int32(int32(payload + ((payload >> 1) & 1)) >> 1)
        trace[i] = int32(half & BYTE) if payload else earlier


@inlined
def note_repeats(trace: Integers, spikes: Integers, times: Integers, impulse: int32) -> None:
    """A spike that is not its neuron's first of the epoch adds its impulse at once."""
    for i in range(len(trace)):
        earlier = trace[i]
        trace[i] = jump(earlier, impulse) if (spikes[i] != 0) & (times[i] != 0) else earlier


@inlined
def holds_still(trace: Integers, retention: float, draw: float) -> bool:
    """Whether this epoch's draw rounds every decayed value back to what it was."""
    peak = int32(chip.TRACE_MAX)
    for i in range(len(trace)):
        peak = int32(peak | (trace[i] ^ (trace[i] >> 31)))
    margin = (peak + 2) * (1.0 - retention)
    return bool(margin < draw < 1.0 - margin)


@called
def replay_decaying(
    trace: Integers,
    at_spike: Integers,
    history: Integers,
    times: Integers,
    impulse: int32,
    retention: float,
    draw: float,
) -> None:
    for time in range(1, len(history)):
        for i in range(len(trace)):
            exact = retention * trace[i]
            whole = np.floor(exact)
            value = int32(int32(whole) + (draw < exact - whole))
            if times[i] == time:
                value = at_spike[i] = jump(value, impulse)
            trace[i] = history[time, i] = value


@inlined
def replay(
    trace: Integers,
    at_spike: Integers,
    history: Integers,
    times: Integers,
    impulse: int32,
    retention: float,
    draw: float,
) -> bool:
    """Take a trace to the end of the epoch, and note its value at each neuron's own spike.

    Returns whether it decayed. Only then is all of ``history`` (time, neuron) filled in;
    otherwise its first row holds the values before the spikes.
    """
    if not holds_still(trace, retention, draw):
        replay_decaying(trace, at_spike, history, times, impulse, retention, draw)
        return True
    for i in range(len(trace)):
        before = history[0, i] = trace[i]
        trace[i] = at_spike[i] = jump(before, impulse) if times[i] else before
    return False


@inlined
def value_at(
    time: int32, i: int, trace: Integers, history: Integers, times: Integers, decayed: bool
) -> int32:
    """One neuron's replayed trace at the time of another neuron's spike."""
    if decayed:
        return history[time, i]
    return trace[i] if time >= times[i] else history[0, i]


@inlined
def next_block(times: Integers, start: int) -> tuple[int, int32]:
    """The end and the time of the next block of neurons whose spikes, if any, are simultaneous."""
    rest = times[start:]
    latest, earliest = int32(0), int32(chip.EPOCH_MAX)
    for i in range(len(rest)):
        latest = max(latest, rest[i])
        earliest = min(earliest, rest[i] if rest[i] else int32(chip.EPOCH_MAX))
    if earliest >= latest:
        return len(times), latest
    stop = start + 1
    while stop < len(times) and times[stop] == times[start]:
        stop += 1
    return stop, times[start]
