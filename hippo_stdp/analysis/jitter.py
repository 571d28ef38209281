"""Surrogate spike trains, which keep slow changes of rate and lose fine timing."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Values = NDArray[np.float64]


def jittered(times: Values, window_s: float, first_s: float, last_s: float, rng: np.random.Generator) -> Values:
    """Cut the recording into windows, and shift each window's spikes by one random time, wrapping round within it.

    Moving each spike by itself would also break up bursts, and a rule that is sensitive to those would then show an
    effect of timing between cells that fire independently.
    """
    windows, own = np.unique((times - first_s) // window_s, return_inverse=True)
    starts = first_s + windows * window_s
    lengths = np.clip(last_s - starts, np.finfo(float).tiny, window_s)
    return np.sort(starts[own] + (times - starts[own] + rng.uniform(0, lengths)[own]) % lengths[own])


def against_surrogates(runs: Values) -> pd.DataFrame:
    """Each change less its surrogates' mean. `runs` is draw x change, the real one first."""
    dw, surrogates = runs[0], pd.DataFrame(runs[1:])
    mean, sd = surrogates.mean().to_numpy(), surrogates.std().to_numpy()
    # A spread that is only rounding error would turn rounding error into a large z.
    spread = np.where(sd > 1e-12 * np.maximum(np.abs(mean), np.abs(dw)), sd, np.nan)
    return pd.DataFrame({"dw_jittered": mean, "sd_jittered": sd, "timing": dw - mean, "z": (dw - mean) / spread})
