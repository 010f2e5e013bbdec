"""Which training games the headline score is the mean of: few enough to follow the agent as it is now."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

FEWEST, MOST = 10, 100
_SHARE = 0.02  # of the steps so far; between those limits, every game that ended in them counts


def counts(steps: ArrayLike) -> NDArray[np.int64]:
    """Given the step at which each game ended, how many games the mean has at that moment."""
    steps = np.maximum.accumulate(np.asarray(steps, float))
    played = np.arange(len(steps)) + 1
    within = played - np.searchsorted(steps, steps * (1 - _SHARE), side="right")
    return np.asarray(np.minimum(within.clip(FEWEST, MOST), played), np.int64)
