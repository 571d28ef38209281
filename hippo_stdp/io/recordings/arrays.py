"""numpy's .npy and .npz files, and single arrays from any file."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hippo_stdp.errors import InputError
from hippo_stdp.io.arrays import mapped
from hippo_stdp.io.cells import Cells
from hippo_stdp.io.recordings.columns import from_columns
from hippo_stdp.io.recordings.limits import MAX_SPIKES, refuse_above
from hippo_stdp.io.recordings.spikes import Spikes


def load_npy(path: Path) -> NDArray[Any]:
    values = mapped(path)
    refuse_above(MAX_SPIKES, max(values.shape, default=1), "spikes", path)
    return np.asarray(values)


def is_vector(values: NDArray[Any]) -> bool:
    return sum(size > 1 for size in values.shape) <= 1


def as_cells(source: str, columns: list[NDArray[Any]], first_index: int) -> Cells:
    # pandas takes only the machine's own byte order, and text as objects.
    native = (each.astype(object if each.dtype.kind in "SU" else each.dtype.newbyteorder("=")) for each in columns)
    frame = pd.DataFrame(dict(enumerate(native)))
    frame.index += first_index
    return Cells(source, frame, "index")


def from_array(source: str, values: NDArray[Any], first_index: int = 0) -> Spikes:
    """One unit's times, records with named fields, or a column (or row) each of units and times."""
    if values.dtype.names and is_vector(values) and not any(values.dtype[name].shape for name in values.dtype.names):
        columns = [values[name].ravel() for name in values.dtype.names]
        return from_columns(as_cells(source, columns, first_index), values.dtype.names)
    if values.dtype.kind not in "iuf":
        raise InputError(f"{source} holds values of type {values.dtype}. Save the spike times as real numbers.")
    if is_vector(values):
        return from_columns(as_cells(source, [values.ravel()], first_index), None)
    if values.ndim != 2 or 2 not in values.shape:
        raise InputError(
            f"{source} has the shape {values.shape}, so it is not clear which values are whose times. "
            "Save two vectors of equal length, named 'unit' and 'time_s'."
        )
    return from_columns(as_cells(source, list(values.T if values.shape[1] == 2 else values), first_index), None)
