"""What the tasks whose B comes from the data share: a ridge."""

import numpy as np

from loihi_eig.base import EigenNetwork
from loihi_eig.validation import check_rank

LIVE_VARIANCE = 1e-2  # learning takes a filter's variance under B to 1, if B leaves it a direction


class RidgedNetwork(EigenNetwork):
    """An :class:`~loihi_eig.base.EigenNetwork` behind whitening layers, with one more parameter.

    Parameters
    ----------
    ridge : float
        Multiplies B's diagonal by ``1 + ridge``. Use it when there are few rows for the channels.
    """

    def __init__(
        self,
        n_components: int | None = 2,
        *,
        ridge: float = 0.0,
        backend: str = "emulator",
        spikes: str = "graded",
        steps: int | str = "auto",
        weight_bits: int = 8,
        carry: bool = True,
        update_every: int = 1,
        ordered: bool = True,
        learning_rate: float | str = "auto",
        n_presentations: int | str = "auto",
        record_every: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(
            n_components,
            backend=backend,
            spikes=spikes,
            steps=steps,
            weight_bits=weight_bits,
            carry=carry,
            update_every=update_every,
            ordered=ordered,
            learning_rate=learning_rate,
            n_presentations=n_presentations,
            record_every=record_every,
            random_state=random_state,
        )
        self.ridge = ridge

    def _review(self, n_rows: int) -> None:
        readout = self._read()[0]
        variances = (readout.view_variances + readout.penalties).sum(axis=0)
        is_live = variances > LIVE_VARIANCE
        if readout.layout.contrasted and (readout.target_variance[~is_live] > LIVE_VARIANCE).any():
            raise ValueError(
                "The target varies in a direction in which the background does not, so their "
                "ratio has no limit. Set ridge, for example to 0.1."
            )
        check_rank(len(variances), int(is_live.sum()), "the data")
