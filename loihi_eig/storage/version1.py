"""Converts format version 1, which held the fields of release 0.2.0's objects, into a state.

It imports none of those classes. Each of their records is read as a namespace of its fields. What
this leaves out of a state keeps the value that a new model has. The block that was under way is
closed, so that the model goes on with empty sums.
"""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from loihi_eig.inputs.sums import COUNT, MEAN, OUTSIZED, SQUARES, USUAL, sums_of
from loihi_eig.processes.state import Tree
from loihi_eig.storage import tree
from loihi_eig.storage.version1_networks import READ_EVERY, network_of

METHODS = {"ICA": "fobi", "SFA": "sum"}  # the only ones that there were


def converted(root: Any, arrays: Mapping[str, np.ndarray]) -> Tree:
    model = Reader(arrays).item(root, tree.ROOT)
    learner, reading = model._learner, model._reading
    network = network_of(learner)
    is_cells = learner.kind == "cells.learner"
    state, readout = (single_layer if is_cells else eigen)(learner, network, *reading)
    state |= {
        "rows": learner.n_rows,
        "restarts": learner.n_restarts,
        "age": learner.age,
        "rows_to_checkpoint": learner.rows_to_checkpoint,
        "session": network.session(),
    }
    sums = state["encoder"]["statistics"] = statistics(learner.statistics)
    n_parts = 2 if model.kind in ("SFA", "GeneralizedEig") else 1
    state["controllers"]["stream"] = stream(learner, sums, n_parts)
    if memory := held_back(learner):
        state["controllers"]["stream"]["is_mixed"] = False
        state["controllers"]["replay"] = {"is_on": True}
    names, last_row = getattr(model, "feature_names_in_", None), getattr(model, "_last_row", None)
    views, n_lags = list(learner.layout.views), int(model.kind == "SFA")
    second = {"ContrastivePCA": [1], "GeneralizedEig": views}.get(model.kind, [])
    method = {"method": METHODS[model.kind]} if model.kind in METHODS else {}
    return {
        "parameters": {name: getattr(model, name) for name in model._settings} | method,
        "settings": model._settings | method,
        "widths": views + second,
        "feature_names": names,
        "output": getattr(model, "_sklearn_output_config", None),
        "converged": model.converged_,
        "history": model._history,
        "before": np.full((n_lags, views[0]), np.nan if last_row is None else last_row),
        "learner": state,
        "memory": memory,
        "readout": readout,
    }


class Reader:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.arrays, self.built = arrays, dict[str, Any]()

    def item(self, node: Any, path: str) -> Any:
        if not isinstance(node, dict):
            return node
        item = self.built[path] = self.build(node["type"], node["value"], path)
        return item

    def build(self, kind: str, value: Any, path: str) -> Any:
        match kind:
            case "same":
                return self.built[value]
            case "list" | "tuple":
                return [self.item(part, f"{path}/{i}") for i, part in enumerate(value)]
            case "array":
                return tree.numbers(self.arrays, value)
            case "scalar":
                return value[1]
            case "slice":
                return self.item(value, f"{path}/ends")
            case "names" | "dtype" | "neuron":
                return value
        fields = {key: self.item(part, f"{path}/{key}") for key, part in value.items()}
        make: Tree = {"dict": dict, "generator": tree.generator, "random_state": tree.random_state}
        return make[kind](fields) if kind in make else SimpleNamespace(kind=kind, **fields)


def statistics(old: Any) -> Tree:
    """Fourth powers were not kept, so they are taken to be a Gaussian's."""
    total, tallies = with_fourths(old.total), with_fourths(old.block)
    total[:, MEAN] = sums_of(total, old.scaling.mean)[:, MEAN]
    n_outsized, tallies[OUTSIZED] = int(tallies[OUTSIZED, :, COUNT, 0].sum()), 0
    scaling = dict(vars(old.scaling))
    if np.isinf(old.scaling.power_limit):  # STDP, whose large rows are now scaled down
        del scaling["power_limit"], scaling["channel_limit"]
    n_usual = tallies[USUAL, :, COUNT, 0].sum()
    return {
        "total": total,
        "block": {"tallies": tallies},
        "scaling": scaling,
        "variance": old.variance,
        "target_gain": old.target_gain,
        "glitches": old.n_glitches + n_outsized * bool(n_outsized <= 2 + n_usual / 1000),
        "opening": [np.column_stack([rows, np.arange(len(rows))]) for rows in old.opening],
        "is_opening": old.is_opening,
    }


def with_fourths(sums: np.ndarray) -> np.ndarray:
    fourths = 3 * sums[..., SQUARES:, :] ** 2 / np.maximum(sums[..., :1, :1], 1)
    return np.concatenate([sums, fourths], axis=-2)


def stream(learner: Any, statistics: Tree, n_parts: int) -> Tree:
    """All rows before the present block make one stretch."""
    total, tallies = statistics["total"], statistics["block"]["tallies"]
    start = learner.n_rows - int(tallies[USUAL, :, COUNT, 0].sum()) // n_parts
    rows = int(total[:, COUNT, 0].sum()) // n_parts
    stretches = [np.array([part] if rows else [], np.int64) for part in (start, rows)]
    return {"block_start": start, "stretches": [*stretches, [total][: bool(rows)]]}


def held_back(learner: Any) -> Tree | None:
    """The rows of a long run of one group, which had not been presented, as a memory."""
    waiting = getattr(learner, "waiting", {})
    waiting = waiting if isinstance(waiting, dict) else vars(waiting)
    if (ring := waiting.get("ring")) is None:
        return None
    group, _, count, top = waiting["counters"]
    rows = ring[(top - count + np.arange(count)) % len(ring)]
    return {"rows": 0, "drawn": 0, "reservoirs": [], "waiting": [rows, np.full(count, group)]}


def detector(old: Any) -> Tree:
    state = {"blocks": old.n_blocks, "usual": old.usual}
    if old.n_blocks:
        state |= {"filters": old.filters, "eigenvalues": old.eigenvalues}
    return state


def eigen(learner: Any, network: Any, readout: Any, answer: Any) -> tuple[Tree, Tree]:
    """The states of the learner and the read-out, for the tasks that had a ``Learner``."""
    schedule, phase, gain = learner.schedule, learner.whitening, learner.statistics.target_gain
    spans = [span(old, network) for old in learner.window.spans]
    reads = network.presented // READ_EVERY - learner.block_start // READ_EVERY
    sums = learner.measured.sums[:4] * network.signal_unit ** -np.array([[2], [2], [2], [4]])
    sums[0] /= (gain or 1) ** 2
    if reads and np.isfinite(sums).all():
        counts, patterns = learner.moments.counts, learner.measured.patterns
        spans.append(
            {
                "rows": learner.block_rows,
                "reads": reads,
                "sums": network.weight_sums(reads),
                "moments": sums,
                "counts": counts,
                "patterns": patterns,
                "learning_time": learner.pace.rates.forward * counts[2],
            }
        )
    names = [layers[phase.frozen_layers] for layers in network.layers if phase.readings]
    readings = map(sum, zip(*phase.readings, strict=True))
    controllers = {
        "restarts": detector(learner.detector),
        "whitening": {
            "rows": phase.rows,
            "frozen_depths": phase.frozen_layers,
            "slowdowns": learner.n_slowdowns,
            "readings": len(phase.readings),
            "sums": dict(zip(names, readings, strict=True)),
        },
        "averaging": {"rows": learner.window.rows + learner.block_rows, "stretches": spans},
        "rates": {
            **{name: getattr(schedule, name) for name in ("variance", "error", "peaks", "power")},
            "gain": getattr(schedule, "gain", np.ones_like(schedule.error)),
            "tails": getattr(learner.network, "tails", np.zeros_like(schedule.peaks)),
            "falling_since": learner.whitened_at,
            "input_gain": gain,
        },
        "formats": {"peak": getattr(learner.network, "input_peak", 0.0)},
    }
    if hasattr(learner, "thinning_rng"):
        thinning = {"group_rows": learner.group_rows, "kept_shares": learner.kept_shares}
        controllers["thinning"] = thinning | {"rng": learner.thinning_rng}
    state = {
        "first": {"W": learner.initial.forward},
        "measuring_filters": learner.last_filters,
        "encoder": {"backlog": vars(learner.backlog), "rng": learner.ridge_rng},
        "controllers": controllers,
    }
    weights, n = network.frozen(readout.network), len(readout.means[0])
    return state, vars(readout) | {"weights": weights, "gain": readout.gain * np.ones(n)}


def span(old: Any, network: Any) -> Tree:
    return vars(old) | {"sums": network.symbols(old.forward, old.lateral, old.reads)}


def single_layer(learner: Any, network: Any, reading: Any) -> tuple[Tree, Tree]:
    """The same for Oja's, the non-negative and the STDP neurons, which kept a running average."""
    schedule, k, pace = learner.schedule, learner.cells.k, learner.network.pace
    weights, variances = network.frozen(reading.network), reading.eigenvalues.real
    controllers: Tree = {
        "rates": {"input_gain": learner.statistics.target_gain},
        "formats": {"peak": learner.input_peak or pace.input_range},
        "rate_coding": {"peak": learner.input_peak},
    }
    if learner.cells.kernel:
        time = schedule.age * schedule.rate
        controllers["homeostasis"] = vars(schedule) | {"samples": [np.vstack(learner.samples)]}
    else:
        time, rows = schedule.learning_time, learner.age * (0.1 if learner.cells.rectified else 0.5)
        reads = max(int(rows) // READ_EVERY, 1)
        average = {
            "rows": int(rows),
            "reads": reads,
            "sums": {symbol: reads * values for symbol, values in weights["output"].items()},
            "moments": np.vstack([rows * variances, np.zeros((3, k))]),
            "counts": np.full(3, rows),
        }
        controllers["averaging"] = {"rows": learner.age, "stretches": [average]}
        controllers["restarts"] = detector(schedule.detector)
        controllers["rates"] |= {
            "variance": schedule.power,
            "peaks": np.full((2, k), schedule.peak),
        }
    old = learner.statistics
    sums = old.total + old.block[0]
    readout = {
        "weights": weights,
        "means": np.nan_to_num(old.scaling.mean) + sums[:, 1] / np.maximum(sums[:, 0, :1], 1),
        "gain": np.full(learner.cells.n, reading.gain),
        "patterns": weights["output"]["W"],
        "target_variance": variances,
    }
    first = network.symbols(learner.initial)
    return {
        "first": first,
        "learning_time": time,
        "encoder": {},
        "controllers": controllers,
    }, readout
