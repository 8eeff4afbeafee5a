"""The networks of format version 1: their weights as real numbers, and their sessions' states."""

import math
from typing import Any

import numpy as np

from loihi_eig.processes.state import Tree
from loihi_eig.reference.arrays import Floats
from loihi_eig.reference.interneurons import settle

READ_EVERY = 31
LOOP = {"R": "excitation", "Q": "inhibition", "L": "deflation"}
CELL_SYMBOLS = {"forward": "W", "lateral": "M", "threshold": "b"}


def network_of(learner: Any) -> "OldNetwork":
    return (OldCells if learner.kind == "cells.learner" else OldEigen)(learner)


class OldNetwork:
    def __init__(self, learner: Any) -> None:
        self.learner, self.old, self.layout = learner, learner.network, learner.layout
        self.is_float = not hasattr(self.old, "state")
        self.is_binary = "binary" in self.old.kind
        self.presented = self.old.presented if self.is_float else self.old.state.samples

    def settings(self) -> Tree:
        raise NotImplementedError

    def formats(self) -> dict[str, tuple[Any, Any]]:
        """The precision and the scale of each plastic projection."""
        raise NotImplementedError

    def values(self) -> Tree:
        """Each layer's weights and variables."""
        raise NotImplementedError

    def session(self) -> Tree:
        state = {"samples": self.presented, "block_start": self.presented}
        state["settings"] = self.settings()
        if self.is_float:
            return state | {"values": self.values()}
        old = self.old
        integers = {key: array for key, array in old.state.arrays.items() if key[-5:] != ".sums"}
        integers = {key.replace(".marks", ".d_tags"): array for key, array in integers.items()}
        for population in old.circuit.populations:
            _, compartments, registers, _ = population.model
            for kind, rows in ("registers", registers), ("dendrites", compartments):
                key = f"{population.name}.{kind}"
                integers[key] = dict(zip(rows, integers[key], strict=True))
        formats = {
            n: vars(precision) | {"scale": s} for n, (precision, s) in self.formats().items()
        }
        state |= {
            "wired_for": self.values()["output"],
            "recalled": self.recalled(formats),
            "integers": integers,
            "formats": formats,
            "updates": self.updates(integers),
        }
        return state | {name: vars(old)[name] for name in ("rng", "owed") if name in vars(old)}

    def recalled(self, formats: Tree) -> Tree:
        units = {f"{name}.unit": held["unit"] for name, held in formats.items()}
        shared = {"forward": "forward_x", "loop": "excitation"}
        return {
            f"{n}.unit": formats[of]["unit"] for n, of in shared.items() if of in formats
        } | units

    def updates(self, integers: Tree) -> dict[str, int]:
        """Its tally was a correction, plus what the last rules would have made all along."""
        old, circuit = vars(self.old), self.old.circuit
        found = dict(old.get("corrections", {}))
        epochs = self.presented * (circuit.steps // circuit.epoch)
        for projection in circuit.projections:
            if triggers := (old.get("triggers") or {}).get(projection.name):
                targets, sources = integers[f"{projection.name}.weights"].shape
                ends = projection.source, projection.target
                sent, taught = (integers[f"{end}.spikes"][0] for end in ends)
                if (
                    lessons := integers[f"{projection.target}.registers"].get("lessons")
                ) is not None:
                    taught = old.get("collected", {}).get(projection.target, 0) + lessons.sum()
                found[projection.name] += int(
                    (triggers.period and epochs // triggers.period * targets * sources)
                    + triggers.on_pre * sent * targets
                    + triggers.on_post * taught * sources
                )
        return found

    def real(self, name: str, kind: str = "weights") -> Floats:
        """A projection's weights without their tags, or their sums."""
        precision, scale = self.formats()[name]
        return unpaired(self.old.state.arrays[f"{name}.{kind}"], self.is_paired(name)) / (
            scale * 2.0**precision.unit
        )

    def is_paired(self, name: str) -> bool:
        return self.is_binary


def unpaired(synapses: np.ndarray, is_paired: bool) -> Floats:
    return np.subtract(*np.hsplit(synapses, 2)) / 2 if is_paired else synapses.astype(float)


class OldEigen(OldNetwork):
    def __init__(self, learner: Any) -> None:
        super().__init__(learner)
        layout = self.layout
        self.is_cortical = self.old.kind.startswith("cortical")
        self.signal_unit = 1.0 if self.is_float or self.is_binary else 2.0**10
        self.suffixes = ["_x", "_y"] if len(layout.views) > 1 else [""]
        n_whitened = (layout.whitened and not self.is_binary) * (
            len(layout.views) - layout.plain_apical
        )
        self.layers = [[f"whitening1{s}", f"whitening2{s}"] for s in self.suffixes[:n_whitened]]
        self.unit = min(max(4, math.ceil(math.log2(3 * math.sqrt(max(layout.views))))), 6)
        self.forward = ["forward"] if self.is_binary else [f"forward{s}" for s in self.suffixes]

    def symbols(self, forward: Floats, lateral: Floats, reads: int = 1) -> Tree:
        """An ordered M had a diagonal of ones, which is now in the neurons."""
        return {"W": forward, "M": np.tril(lateral, -1) if self.layout.ordered else lateral}

    def formats(self) -> dict[str, tuple[Any, Any]]:
        old = self.old
        if self.is_binary:
            return {name: (old.pathways[name].precision, old.scales[name]) for name in old.scales}
        setting = old.setting
        found = dict.fromkeys(self.forward, setting.forward) | dict.fromkeys(
            old.masks, setting.lateral
        )
        found |= {name: setting.whitening for layers in self.layers for name in layers}
        if self.is_cortical:
            found["forward_y"], loop = old.apical, vars(setting.lateral)
        if "deflation" in found:
            faster = {"tag": min(loop["tag"] + 2, -1), "hebbian": loop["hebbian"] + 2}
            found["deflation"] = type(setting.lateral)(**loop | faster)
        return {name: (precision, 1.0) for name, precision in found.items()}

    def whitening(self) -> Tree:
        if not self.is_float:
            return {name: {"P": self.real(name)} for layers in self.layers for name in layers}
        views = zip(self.layers, self.old.network.views, strict=False)
        return {n: {"P": P} for names, v in views for n, P in zip(names, v.whitening, strict=True)}

    def output(self, kind: str) -> Tree:
        """The output layer's weights, or their sums."""
        old = self.old
        if not self.is_float:
            W = np.hstack([self.real(name, kind) for name in self.forward])
            if not self.is_cortical:
                return self.symbols(W, self.real("lateral", kind))
            return {"W": W} | {s: self.real(n, kind) for s, n in LOOP.items() if n in old.masks}
        if self.is_cortical:
            loop = (getattr(old.circuit.loop, name) for name in LOOP.values())
            weights = *(view.forward for view in old.circuit.views), *loop
            first, second, *rest = old.totals if kind == "sums" else weights
            return {"W": np.hstack([first, second]), **dict(zip(LOOP, rest, strict=True))}
        if kind == "sums":
            return self.symbols(old.sums.forward, old.sums.lateral)
        return self.symbols(np.hstack([v.forward for v in old.network.views]), old.network.lateral)

    def weight_sums(self, reads: int) -> Tree:
        sums = self.output("sums")
        if self.layout.leak:
            R, inhibition = sums["R"] / reads, (sums["Q"] + sums["L"]) / reads
            sums["W"] = settle(sums["W"], R, inhibition, self.layout.leak)
        return sums

    def values(self) -> Tree:
        output = self.output("weights")
        if self.is_float:
            output |= {"g": self.old.network.gain, "mu": self.old.network.activity}
        return self.whitening() | {"output": output}

    def settings(self) -> Tree:
        old, gain, rates = self.old, self.learner.pace.gain, self.learner.pace.rates
        rate, lateral_rate = rates.forward, rates.lateral_speed * rates.forward
        output = {
            "rate": rate,
            "speed": rate,
            "gain": gain,
            "pull": float((rate * rates.limits[0]).max()),
            "lateral_rate": lateral_rate,
            "excitation_rate": lateral_rate,
            "lateral_pull": float((lateral_rate * rates.limits[1]).max()),
            "output_limit": rates.output_limit,
            "activity_rate": rates.activity,
            "step": rates.settling,
        }
        if self.is_binary:
            output["rate"] = rate * old.hardware.update_every
            output["variance"], output["input_range"] = old.variances, old.formats.input_range
            if not self.layout.whitened:
                tails = old.tails[1] / (3 * old.tails[0] + 1e-300)
                output["output_ranges"] = 3.5 * np.sqrt(np.maximum(old.variances, tails))
        peak = {"peak": old.input_peak} if hasattr(old, "input_peak") else {}
        settings = {f"input{suffix}": peak for suffix in self.suffixes} | {"output": output}
        for layers in self.layers:
            for depth, name in enumerate(layers):
                settings[name] = peak | {"rate": rates.whitening * (depth >= rates.frozen_layers)}
        return settings

    def session(self) -> Tree:
        state = super().session()
        if self.is_binary:
            state["clipped"] = self.old.n_clipped + int(self.old.histogram[:, [0, -1]].sum())
        return state

    def frozen(self, frozen: Any) -> Tree:
        """Weights that freeze to the same network again."""
        k, inputs = self.layout.n_outputs, self.whitening()
        W, M = frozen.filters, np.zeros((k, k))
        if self.is_float:  # its filters hold the whitening, so the layers pass their input on
            ceiling = 240 / 2**self.unit
            inputs = {n: {"P": (ceiling - 1) * np.eye(len(v["P"]))} for n, v in inputs.items()}
        elif not self.is_binary:
            parts = [self.unscaled(part) for part in getattr(frozen, "views", [frozen])]
            W, M = np.hstack([W for W, _ in parts]), parts[0][1]
        return inputs | {"output": {"W": W, "M": M if self.layout.ordered else np.eye(k)}}

    def unscaled(self, frozen: Any) -> tuple[Floats, Floats]:
        """Each frozen neuron had a scale of its own."""
        principal, is_whitened = frozen.circuit.populations[-1], frozen.layout.whitened
        constants = dict(zip(principal.model[3], principal.constants, strict=True))
        scales = 2.0**is_whitened / frozen.output_scale.T
        W = np.hstack([v for name, v in frozen.synapses.items() if name.startswith("forward")])
        M = frozen.synapses["lateral"] * 2.0 ** -constants["lateral_shift"]
        return W * 2.0 ** -(11 if is_whitened else 8) / scales, M / scales * scales.T


class OldCells(OldNetwork):
    def symbols(self, weights: Floats) -> Tree:
        """They were one matrix: W, and then M and b if the neurons are rectified."""
        n = self.learner.cells.n
        return {"W": weights[:, :n], "M": weights[:, n:-1], "b": weights[:, -1:]}

    def is_paired(self, name: str) -> bool:
        return self.is_binary and name == "forward"

    def formats(self) -> dict[str, tuple[Any, Any]]:
        return {name: (held.precision, held.scale) for name, held in self.old.formats.items()}

    def values(self) -> Tree:
        if not self.is_float:
            return {"output": {CELL_SYMBOLS[name]: self.real(name) for name in self.old.formats}}
        traces = {"x_bar": self.old.traces[:-1], "y_bar": self.old.traces[-1:]}
        return {"output": self.symbols(self.old.values) | traces}

    def settings(self) -> Tree:
        pace, cells = self.old.pace, self.learner.cells
        rate = np.full(cells.k, pace.rate)
        output = {
            "rate": rate,
            "speed": rate if cells.kernel else rate * self.learner.schedule.power.mean(),
            "power": pace.power,
            "input_range": pace.input_range,
            "output_limit": pace.output_range,
            "step": pace.step,
            "alpha": pace.threshold,
            "mu": pace.homeostasis,
        }
        return {"input": {"peak": pace.input_range / 1.4}, "output": output}

    def frozen(self, frozen: Any) -> Tree:
        learner = type(self.learner)(**vars(self.learner) | {"network": frozen})
        weights = OldCells(learner).values()["output"]
        return {"output": {symbol: weights[symbol] for symbol in "WMb" if symbol in weights}}
