"""A model, handed to other tools. Each tool is imported only when it is asked for."""

from typing import Any

from loihi_eig.export.frozen_map import Competition, frozen_map


class Exports:
    """The estimators' methods that export.

    A frozen export computes the scores of one ``view``: ``"X"``, or ``"Y"`` for the CCAs.
    """

    def to_lava(self, learning: bool = True, *, view: str = "X") -> Any:
        """The network as one Lava Process, with the ports ``s_in`` and ``s_out``.

        Its ``encode`` turns rows into input, ``decode`` turns output into scores, and
        ``components`` reads what it has learned. The model itself does not change.

        Parameters
        ----------
        learning : bool
            If True, the network learns on from its present state, at its present rate. If False,
            it computes ``transform``, and is made only of Lava's stock Processes.
        """
        from loihi_eig.export.lava_process import lava_process

        return lava_process(self, learning, view)

    def to_nengo(self, *, view: str = "X") -> Any:
        """``transform`` as a ``nengo.Network`` of spiking neurons, for Nengo or nengo-loihi.

        Its nodes ``input`` and ``output`` are in the data's units. Hold each row for 200 steps.
        """
        from loihi_eig.export.nengo_network import nengo_network

        return nengo_network(frozen_map(self, view))

    def to_nir(self, *, view: str = "X") -> Any:
        """``transform`` as a ``nir.NIRGraph``, in the data's units."""
        from loihi_eig.export.nir_graph import nir_graph

        return nir_graph(frozen_map(self, view))

    def _competition(self) -> Competition | None:
        """How rectified neurons get from their drive to their outputs."""
        return None
