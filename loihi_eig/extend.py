"""All that a task or a layer of your own is made of. docs/extending.md builds one of each."""

from loihi_eig.estimators.task import Task
from loihi_eig.inputs.samples import labelled, pairs, views
from loihi_eig.learning.answer import Answer
from loihi_eig.learning.learner import Controller
from loihi_eig.processes.circuit import NeuronModel, Projection
from loihi_eig.processes.fixed_point import (
    OUTPUT_BITS,
    clamp,
    compiled,
    dither,
    post_trace,
    pre_payload,
    round_shift,
    rows,
)
from loihi_eig.processes.formats import Format
from loihi_eig.processes.layer import Layer, Load
from loihi_eig.processes.layers.inputs import whitened
from loihi_eig.processes.layers.similarity import Generalized, Similarity
from loihi_eig.processes.plasticity import Precision, carry, hebbian, wall
from loihi_eig.processes.rules import Factor, Product, Rule
from loihi_eig.processes.wiring import Port, Wiring

__all__ = [
    "OUTPUT_BITS",
    "Answer",
    "Controller",
    "Factor",
    "Format",
    "Generalized",
    "Layer",
    "Load",
    "NeuronModel",
    "Port",
    "Precision",
    "Product",
    "Projection",
    "Rule",
    "Similarity",
    "Task",
    "Wiring",
    "carry",
    "clamp",
    "compiled",
    "dither",
    "hebbian",
    "labelled",
    "pairs",
    "post_trace",
    "pre_payload",
    "round_shift",
    "rows",
    "views",
    "wall",
    "whitened",
]
