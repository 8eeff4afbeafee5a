"""Chooses the Process for ``to_lava``, and the coder of its ports."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.export.coders import FrozenCoder, LearningCoder
from loihi_eig.export.frozen_map import check_ready, frozen_map, is_a_map, view_index
from loihi_eig.export.stock_layers import CompetingCoder, LayerCoder, LinearCoder
from loihi_eig.processes.simulator import import_with_lava


def lava_process(model: Any, learning: bool, view: str) -> Any:
    check_ready(model)
    index, is_float = view_index(model, view), model.backend == "reference"
    if is_float and (learning or not is_a_map(model)):
        frozen = ", or use to_lava(learning=False)" * is_a_map(model)
        raise ValueError(
            "The reference has no synapses that could run on Lava. "
            f"Fit with backend='emulator'{frozen}."
        )
    if learning and index:
        raise ValueError("A network that learns takes both views. Leave view out.")
    exported = import_with_lava("exported")
    is_binary = model._learner.network.output.is_binary and not is_float
    if not (learning or is_binary) and is_a_map(model):
        layers = layer_coder(model, view)
        return exported.ExportedLayers(layers.layers, layers)
    coder = LearningCoder(model) if learning else FrozenCoder(model, index)
    return exported.ExportedNetwork(coder.session.circuit, coder.session.integers, coder)


def layer_coder(model: Any, view: str) -> LayerCoder:
    frozen, index = frozen_map(model, view), view_index(model, view)
    twin = copy.copy(model)  # it keeps the rows' shape and names if the model is fitted anew

    def centred(data: ArrayLike) -> np.ndarray:
        return np.vstack(list(twin._shown_view(data, index)))

    return (CompetingCoder if frozen.competition else LinearCoder)(frozen, centred)
