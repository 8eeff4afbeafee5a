"""Spiking networks that learn generalised eigenvectors within the limits of Loihi 2."""

from loihi_eig.adaptive import AdaptiveCCA
from loihi_eig.cca import CCA
from loihi_eig.comparison import compare
from loihi_eig.contrastive import ContrastivePCA
from loihi_eig.cortical import CorticalCCA
from loihi_eig.generalized import GeneralizedEig
from loihi_eig.ica import ICA
from loihi_eig.nonnegative import NonnegativeSM
from loihi_eig.oja import OjaNeuron
from loihi_eig.pca import PCA
from loihi_eig.sfa import SFA
from loihi_eig.stdp import STDPNeuron
from loihi_eig.storage import load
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
    "NonnegativeSM",
    "OjaNeuron",
    "STDPNeuron",
    "compare",
    "load",
    "sweep",
]
