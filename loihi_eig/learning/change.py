"""Notice when a stream has changed, from the network's own behaviour."""

import numpy as np

from loihi_eig.arrays import Floats

BLOCKS_TO_CALIBRATE = 4
BLOCKS_TO_CONFIRM = 2  # a burst passes; a change stays
SURPRISE = 25.0  # times the usual squared deviation
LEAST_CHANGE = 0.01  # squared: a tenth of a filter, or of an eigenvalue
MEMORY = 0.25
RESTLESS = 0.02  # squared deviation of a filter from one block to the next


class ChangeDetector:
    """Compares each block with the blocks before it, allowing for how much those differed.

    After a change either the filters move, or they stay and their eigenvalues drop.
    """

    def __init__(self) -> None:
        self.n_blocks = self.n_surprises = 0
        self.usual, self.move = np.zeros(2), np.zeros(1)
        # Whether the filters chase the stream's passing moods to and fro, as they do with speech.
        self.is_restless = False

    def has_changed(self, filters: Floats, eigenvalues: Floats) -> bool:
        filters = filters / np.sqrt((filters**2).sum(axis=1, keepdims=True) + 1e-30)
        if not self.n_blocks:
            self.filters, self.eigenvalues = filters, eigenvalues
        gain = (eigenvalues - self.eigenvalues) / (eigenvalues + self.eigenvalues + 1e-30) * 2
        move = filters - self.filters
        deviations = np.array([(move**2).sum(), gain @ gain]) / len(gain)
        self.is_restless = deviations[0] > RESTLESS and (move * self.move).sum() < 0
        self.move = move
        surprises = deviations > np.maximum(SURPRISE * self.usual, LEAST_CHANGE)
        surprises[1] &= gain.sum() < 0  # eigenvalues that rise are learning itself
        if self.n_blocks > BLOCKS_TO_CALIBRATE and surprises.any():
            self.n_surprises += 1
            return self.n_surprises >= BLOCKS_TO_CONFIRM
        self.n_blocks, self.n_surprises = self.n_blocks + 1, 0
        self.usual += MEMORY * (deviations - self.usual)
        self.filters = self.filters + 2 * MEMORY * (filters - self.filters)
        self.eigenvalues = self.eigenvalues + 2 * MEMORY * (eigenvalues - self.eigenvalues)
        return False
