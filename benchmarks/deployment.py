"""Each frozen export against ``transform``: the worst output's RMS error, over its own RMS.

python benchmarks/deployment.py
"""

import importlib
from typing import Any

import numpy as np

import problems
from loihi_eig import AdaptiveCCA, CorticalCCA, NonnegativeSM, OjaNeuron, STDPNeuron

ROWS, SHOWN = 20_000, 20
NENGO_STEPS = 200


def wired(process: Any, inputs: np.ndarray) -> Any:
    """Put the Process between Lava's own source and sink, and return the sink."""
    from lava.proc.io import sink, source

    received = sink.RingBuffer(shape=process.s_out.shape, buffer=inputs.shape[1])
    source.RingBuffer(data=inputs).s_out.connect(process.s_in)
    process.s_out.connect(received.a_in)
    return received


def on_lava(model: Any, rows: np.ndarray) -> np.ndarray:
    process = model.to_lava(learning=False)
    from lava.magma.core.run_conditions import RunSteps

    inputs = process.encode(rows)
    received = wired(process, inputs)
    try:
        process.run(RunSteps(inputs.shape[1]), process.run_config())
        return process.decode(received.data.get())
    finally:
        process.stop()


def on_nengo(network: Any, rows: np.ndarray, package: str) -> np.ndarray:
    """The output on every step, inside a network of the user's: (rows, steps, k)."""
    import nengo

    with nengo.Network() as whole:
        whole.add(network)
        stimulus = nengo.Node(nengo.processes.PresentInput(rows, NENGO_STEPS * 0.001))
        nengo.Connection(stimulus, network.input, synapse=None)
        probe = nengo.Probe(network.output)
    options = {"target": "sim"} if package == "nengo_loihi" else {}
    simulator = importlib.import_module(package).Simulator
    with simulator(whole, progress_bar=False, **options) as simulation:
        simulation.run_steps(NENGO_STEPS * len(rows))
    return simulation.data[probe].reshape(len(rows), NENGO_STEPS, -1)


def rms_errors(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.linalg.norm(actual - expected, axis=0) / np.linalg.norm(expected, axis=0)


def laps(rows: int) -> np.ndarray:
    return np.exp(3 * np.cos(2 * np.pi * (np.arange(rows)[:, None] / 60 - np.arange(6) / 6)))


def networks() -> dict[str, tuple[Any, tuple[np.ndarray, ...]]]:
    cases = {
        "PCA, the digits": problems.digits(),
        "PCA, λ₁/λ₄ = 1,000": problems.generated_pca(1, ROWS, k=4, gap=0.9),
        "CCA, condition 1e6": problems.generated_cca(1, ROWS, cond=1e6),
        "SFA": problems.generated_sfa(1, ROWS),
        "ICA": problems.generated_ica(1, ROWS),
        "ContrastivePCA": problems.generated_contrastive(1, ROWS),
        "GeneralizedEig": problems.generated_generalized(1, ROWS),
    }
    digits, views = problems.digits(), problems.generated_cca(1, ROWS, n=4, cond=10).data
    return {name: (case.model(), case.data) for name, case in cases.items()} | {
        "CorticalCCA": (CorticalCCA(), views),
        "AdaptiveCCA": (AdaptiveCCA(), views),
        "OjaNeuron": (OjaNeuron(), digits.data),
        "NonnegativeSM": (NonnegativeSM(4), digits.data),
        "binary PCA": (digits.model(spikes="binary"), digits.data),
        "binary OjaNeuron": (OjaNeuron(spikes="binary"), digits.data),
        "binary NonnegativeSM": (NonnegativeSM(4, spikes="binary"), digits.data),
        "STDPNeuron": (STDPNeuron(), (laps(ROWS),)),
    }


def main() -> None:
    print("| network | Lava | Nengo | nengo-loihi |\n|---|---|---|---|")
    for name, (model, data) in networks().items():
        is_binary = getattr(model, "spikes", "") == "binary"
        model.set_params(random_state=0, n_presentations=ROWS * (1 if is_binary else 5)).fit(*data)
        rows = data[0][:: len(data[0]) // SHOWN][:SHOWN]
        scores = [on_lava(model, rows)]
        scores += [on_nengo(model.to_nengo(), rows, p)[:, -1] for p in ("nengo", "nengo_loihi")]
        errors = (rms_errors(actual, model.transform(rows)).max() for actual in scores)
        print(f"| {name} | " + " | ".join(f"{error:.2%}" for error in errors) + " |", flush=True)


if __name__ == "__main__":
    main()
