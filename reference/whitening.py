"""A whitening layer in floats, one sample at a time."""

from loihi_eig.reference.arrays import Floats
from loihi_eig.reference.synapses import bounded, hebbian, times

OUTPUT_LIMIT = 13.0  # in standard deviations


def whiten(x: Floats, background: float, P: Floats, ceiling: float, rate: float) -> Floats:
    """``y = a x − P x`` and ``ΔP = η (y yᵀ − P/a)``, where a is the ceiling.

    The map ``T = a I − P`` thus follows ``ΔT = η (I − y yᵀ − T/a)``: it whitens, and its gain stays
    below a where the input does not vary. Only the samples of B teach it.
    """
    y = ceiling * x - times(P, x)
    if rate and background:
        trace = bounded(y, OUTPUT_LIMIT)
        for i in range(len(y)):
            hebbian(P[i], rate * trace[i], trace, rate / ceiling)
    return y
