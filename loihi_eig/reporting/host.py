"""The host's part in a model's learning, in words."""

from typing import Any

from loihi_eig.cells import cells as single_layer
from loihi_eig.processes.circuit import READ_EVERY


def host_jobs(model: Any) -> list[str]:
    learner, settings = model._learner, model._settings
    layout, is_chip = learner.layout, settings["backend"] != "reference"
    cells = getattr(learner, "cells", None)
    has_kernel, has_threshold = bool(cells and cells.kernel), bool(cells and cells.threshold)
    is_binary = is_chip and settings.get("spikes") == "binary"
    has_layers = layout.whitened and not is_binary
    read_every = single_layer.READ_EVERY if cells else READ_EVERY
    if is_chip:
        read_every = learner.network.circuit.read_every
    scale = "each its own scale" if layout.whitened else "all one scale"
    jobs = {
        f"Centred the channels, and gave them {scale}.": True,
        "Added consecutive rows.": hasattr(model, "_last_row"),
        "Added the ridge to the samples, as random signs.": settings.get("ridge"),
        "Presented any large row as several smaller samples.": not has_kernel,
        "Clipped any large row.": has_kernel,
        "Coded the samples as trains of binary spikes, and counted the outputs' spikes.": is_binary,
        "Set the rates from the outputs' moments.": settings["learning_rate"] == "auto",
        "Set the gain that holds the output's variance.": has_kernel,
        "Raised the threshold gradually, and lowered that of any faded neuron.": has_threshold,
        "Rescaled the weights of silent cells, so that they can wake.": layout.leak,
        "Chose each number's format, and rewrote the weights when it changed.": is_chip,
        "Froze each whitening layer, once it had learned, at its mean weights.": has_layers,
        f"Read the weights back every {read_every} samples, and averaged them.": not has_kernel,
        "Averaged ON and OFF weights, and set each neuron's gain.": is_binary and not cells,
        "Folded M into W, which changes no filter.": is_binary and layout.whitened,
        "Inverted M for the read-out.": not layout.ordered or (is_binary and not cells),
        "Wrote the weights into a frozen network, and scaled its outputs.": True,
        "Never formed the input's covariance, whitened, rotated or solved the problem.": True,
    }
    return [job for job, is_done in jobs.items() if is_done]
