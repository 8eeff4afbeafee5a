"""A projection as one of Intel's own connection Processes."""

from typing import Any

import numpy as np
from lava.magma.core.learning.constants import GradedSpikeCfg
from lava.magma.core.learning.learning_rule import Loihi2FLearningRule, Loihi3FLearningRule
from lava.proc.dense.models import PyLearningDenseModelBitApproximate
from lava.proc.dense.process import Dense, LearningDense
from lava.proc.sparse.process import Sparse
from lava.utils.weightutils import SignMode
from scipy.sparse import csr_matrix

from loihi_eig.processes import chip, limits
from loihi_eig.processes.circuit import Circuit, Projection, State
from loihi_eig.processes.lif import is_lif
from loihi_eig.processes.rules import POST_TRACES, PRE_TRACES, Rule


def lava_rule(rule: Rule, circuit: Circuit) -> Loihi2FLearningRule | Loihi3FLearningRule:
    settings: dict[str, Any] = {"t_epoch": circuit.epoch, "rng_seed": circuit.seed}
    for name in PRE_TRACES if rule.graded else PRE_TRACES + POST_TRACES:
        settings[f"{name}_tau"], settings[f"{name}_impulse"] = getattr(rule, name)
    kind = Loihi3FLearningRule if rule.graded else Loihi2FLearningRule
    return kind(**rule.strings(), **settings)


def learned_variables(projection: Projection, state: State) -> dict[str, np.ndarray]:
    """Views of the state, by the name of the Lava Var that holds each."""
    assert projection.rule is not None
    weights, tags, d_tags, pre, post = (
        state.arrays[f"{projection.name}.{kind}"]
        for kind in ("weights", "tags", "d_tags", "pre", "post")
    )
    traces = dict(zip(PRE_TRACES + POST_TRACES, [*pre, *post], strict=True))
    read = {name: traces[name] for name in projection.rule.traces}
    return {"weights": weights, "tag_1": tags, "tag_2": d_tags, **read}


def connection(
    circuit: Circuit, projection: Projection, state: State, resumed: bool
) -> Dense | Sparse:
    weights = state.arrays[f"{projection.name}.weights"].astype(np.int32)
    limits.check_even(f"{projection.name}.weights", weights)  # Lava would round them in silence
    is_binary = is_lif(circuit.population(projection.source).model)
    shared = {
        "name": projection.name,
        "num_message_bits": 0 if is_binary else chip.STATE_BITS,
        "weight_exp": projection.weight_exp,
        "sign_mode": SignMode.MIXED,
    }
    if projection.one_to_one:
        return Sparse(weights=csr_matrix(np.diag(weights)), **shared)
    if projection.rule is None or projection.frozen:
        return Dense(weights=weights, **shared)
    graded = projection.rule.graded
    process = (ResumedLearningDense if resumed and state.samples else LearningDense)(
        weights=weights,
        learning_rule=lava_rule(projection.rule, circuit),
        graded_spike_cfg=GradedSpikeCfg.OVERWRITE if graded else GradedSpikeCfg.USE_REGULAR_IMPULSE,
        steps_done=state.samples * circuit.steps,
        **shared,
    )
    for name, values in learned_variables(projection, state).items():
        getattr(process, name).init = values.astype(np.int32)
    return process


class ResumedLearningDense(LearningDense):
    """``LearningDense`` after ``steps_done`` steps. A new graph would start it at none."""


class ResumedLearningModel(PyLearningDenseModelBitApproximate):
    """Intel's model, with the step count and the random generators of a graph that had run on."""

    implements_process = ResumedLearningDense

    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self.time_step = steps = proc_params["steps_done"]
        for traces in (self._x_random, self._y_random):
            traces._rng_trace_decay.bit_generator.advance(chip.TRACE_DRAWS_PER_STEP * steps)
        self._conn_var_random._rng.bit_generator.advance(steps // self._learning_rule.t_epoch)
