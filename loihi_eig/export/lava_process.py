"""Chooses the Process for ``to_lava``, and the coder of its ports."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.cca import as_view
from loihi_eig.cells.estimator import CellNetwork
from loihi_eig.export import rehearsal
from loihi_eig.export.frozen_map import check_ready, frozen_map, view_index
from loihi_eig.export.stock_layers import CompetingCoder, LayerCoder, LinearCoder
from loihi_eig.processes.simulator import import_with_lava


def lava_process(model: Any, learning: bool, view: str) -> Any:
    check_ready(model)
    index, is_float = view_index(model, view), model.backend == "reference"
    if learning and is_float:
        raise ValueError(
            "The reference has no synapses that could learn on Lava. Fit with backend='emulator', "
            "or use to_lava(learning=False)."
        )
    if learning and index:
        raise ValueError("A network that learns takes both views. Leave view out.")
    exported = import_with_lava("exported")
    is_binary = getattr(model, "spikes", "graded") == "binary" and not is_float
    if not (learning or is_binary):
        layers = layer_coder(model, view)
        return exported.ExportedLayers(layers.layers, layers)
    coder: Any
    if not learning:
        coder = rehearsal.FrozenRehearsal(model, index)
    elif isinstance(model, CellNetwork):
        coder = rehearsal.CellRehearsal(model)
    else:
        coder = (rehearsal.BinaryEigenRehearsal if is_binary else rehearsal.EigenRehearsal)(model)
    return exported.ExportedNetwork(coder.network.circuit, coder.state, coder)


def layer_coder(model: Any, view: str) -> LayerCoder:
    frozen, index = frozen_map(model, view), view_index(model, view)
    judge = copy.copy(model)  # of the rows' shape and names, even after the model is fitted anew

    def check(data: ArrayLike) -> np.ndarray:
        rows = judge._rows(as_view(data) if index else data, view)
        judge._check_channels(data, rows.shape[1], index)
        return rows

    return (CompetingCoder if frozen.competition else LinearCoder)(frozen, check)
