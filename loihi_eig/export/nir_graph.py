"""A frozen map in the Neuromorphic Intermediate Representation."""

import nir

from loihi_eig.export.frozen_map import FrozenMap


def nir_graph(frozen: FrozenMap) -> nir.NIRGraph:
    """One ``Affine`` node. Inhibition is folded in, as NIR gives a cycle no fixed delay."""
    if frozen.competition:
        raise ValueError(
            "NonnegativeSM's outputs are rectified, and NIR has no node that rectifies a graded "
            "value. Use to_lava(learning=False) or to_nengo()."
        )
    bias = -frozen.filters @ frozen.mean
    return nir.NIRGraph.from_list(nir.Affine(weight=frozen.filters.copy(), bias=bias))
