"""A run on Lava ends promptly and cleanly, whatever happens to it."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from numba import njit

from loihi_eig.processes.emulator import Emulator
from loihi_eig.processes.simulator import LavaError, Simulator, runner
from processes import toys

CIRCUIT = toys.hebbian_circuit()
PROCESSES = 7  # the supervisor, Lava's service, the source, two populations and two projections
ENDLESS = 10**5  # samples: many minutes of Lava

# Uses multiprocessing before Lava is imported, as a progress bar does.
LONG_RUN = f"""
import multiprocessing, sys
from processes import toys
from loihi_eig.processes.simulator import Simulator
assert "lava" not in sys.modules
multiprocessing.RLock()
circuit = toys.hebbian_circuit()
state, before = toys.twins(circuit)
try:
    Simulator(circuit, state).run(toys.random_samples(circuit, {ENDLESS}))
except KeyboardInterrupt:
    toys.assert_same_state(state, before)
    print("interrupted")
"""


@njit
def failing_step(phase, constants, registers, dendrites, spikes, teaching):
    registers[0, 0] += 1
    if registers[0, 0] == 40:
        raise ValueError("this neuron is broken")
    return False


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def started_by(process, known=()):
    """The processes of a run, the supervisor first, once they all exist."""

    def new():
        return [child for child in process.children(recursive=True) if child not in known]

    wait_until(lambda: len(new()) >= PROCESSES)
    return new()


def wait_until_gone(processes):
    def runs(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_until(lambda: not any(map(runs, processes)), seconds=5)


def resources():
    process = psutil.Process()
    return process.children(recursive=True), process.num_fds(), threading.active_count()


@pytest.mark.lava
def test_a_models_error_is_reported():
    first, second = CIRCUIT.populations
    broken = first._replace(model=first.model._replace(step=failing_step))
    circuit = CIRCUIT._replace(populations=(broken, second))
    (state, before), held = toys.twins(circuit), resources()
    with pytest.raises(LavaError, match="ValueError: this neuron is broken"):
        Simulator(circuit, state).run(toys.random_samples(circuit, ENDLESS))
    toys.assert_same_state(state, before)
    assert resources() == held


@pytest.mark.lava
@pytest.mark.parametrize(("victim", "message"), [(0, "was killed"), (3, "ended with code -9")])
def test_a_killed_process_ends_the_run(victim, message):
    state, before = toys.twins(CIRCUIT)
    known = psutil.Process().children(recursive=True)

    def kill():
        processes = started_by(psutil.Process(), known)
        processes[victim].kill()
        return processes

    with ThreadPoolExecutor(1) as pool:
        killing = pool.submit(kill)
        with pytest.raises(LavaError, match=message):
            Simulator(CIRCUIT, state).run(toys.random_samples(CIRCUIT, ENDLESS))
    wait_until_gone(killing.result())
    toys.assert_same_state(state, before)


@pytest.mark.lava
@pytest.mark.parametrize(
    ("send", "number", "output"),
    [
        (os.kill, signal.SIGINT, "interrupted\n"),
        (os.killpg, signal.SIGINT, "interrupted\n"),
        (os.kill, signal.SIGKILL, ""),
    ],
)
def test_nothing_outlives_a_signal_to_the_caller(send, number, output):
    caller = subprocess.Popen(
        [sys.executable, "-c", LONG_RUN],
        cwd=Path(__file__).parents[1],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        # A shell starts background jobs with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        processes = started_by(psutil.Process(caller.pid))
        named = [m.path for m in processes[0].memory_maps() if m.path.startswith("/dev/shm/")]
        send(caller.pid, number)
        assert caller.communicate(timeout=10)[0] == output
    finally:
        caller.kill()
    wait_until_gone(processes)
    assert not any(map(os.path.exists, named))


@pytest.mark.lava
def test_many_runs_leak_nothing():
    simulator = Simulator(CIRCUIT, toys.random_state(CIRCUIT))
    simulator.run(toys.random_samples(CIRCUIT, 1))
    held = resources()
    for count in (0, 1, 2, 1):
        assert simulator.run(toys.random_samples(CIRCUIT, count)).shape == (count, 2, 3)
    assert resources() == held


def run_briefly(back_end):
    return back_end(CIRCUIT, toys.random_state(CIRCUIT)).run(toys.random_samples(CIRCUIT, 3))


@pytest.mark.lava
def test_a_pools_worker_can_run_lava():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert (pool.apply(run_briefly, [Simulator]) == run_briefly(Emulator)).all()


@pytest.mark.lava
def test_odd_weights_are_refused_where_lava_would_round_them():
    state = toys.random_state(CIRCUIT)
    state.arrays["lateral.weights"][0, 0] = 3
    with pytest.raises(LavaError, match=r"lateral\.weights holds 3"):
        Simulator(CIRCUIT, state).run(toys.random_samples(CIRCUIT, 1))


def test_without_lava_the_error_offers_the_emulator(monkeypatch):
    monkeypatch.setattr(runner, "is_installed", lambda: False)
    with pytest.raises(ImportError, match=r"Python 3\.10.*backend='emulator'"):
        Simulator(CIRCUIT, toys.random_state(CIRCUIT))
