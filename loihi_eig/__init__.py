"""Spiking networks that learn generalised eigenvectors within the limits of Loihi 2."""

from loihi_eig.comparison import compare
from loihi_eig.estimators.adaptive import AdaptiveCCA
from loihi_eig.estimators.cca import CCA
from loihi_eig.estimators.contrastive import ContrastivePCA
from loihi_eig.estimators.cortical import CorticalCCA
from loihi_eig.estimators.generalized import GeneralizedEig
from loihi_eig.estimators.ica import ICA
from loihi_eig.estimators.nonnegative import NonnegativeSM
from loihi_eig.estimators.oja import OjaNeuron
from loihi_eig.estimators.pca import PCA
from loihi_eig.estimators.sfa import SFA
from loihi_eig.estimators.stdp import STDPNeuron
from loihi_eig.estimators.task import Task
from loihi_eig.processes.layer import Layer
from loihi_eig.storage.loading import load
from loihi_eig.sweeps import sweep

__all__ = [
    "CCA",
    "ICA",
    "PCA",
    "SFA",
    "AdaptiveCCA",
    "ContrastivePCA",
    "CorticalCCA",
    "GeneralizedEig",
    "Layer",
    "NonnegativeSM",
    "OjaNeuron",
    "STDPNeuron",
    "Task",
    "compare",
    "load",
    "sweep",
]
