"""Pictures of a network, drawn with Matplotlib.

A function with one panel takes ``ax`` and returns it. One with several takes ``figure``, which
may be a subfigure, and returns that. Either result has the whole figure as ``.figure``.
"""

from loihi_eig.plot.curves import history, learning_curve
from loihi_eig.plot.diagram import circuit
from loihi_eig.plot.fields import filters
from loihi_eig.plot.histograms import weights
from loihi_eig.plot.spikes import raster

__all__ = ["circuit", "filters", "history", "learning_curve", "raster", "weights"]
