"""Choosing the reader for a file or a folder."""

import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

from hippo_stdp.errors import InputError, SettingError
from hippo_stdp.io.folders import user_path
from hippo_stdp.io.recordings.arrays import from_array, load_npy
from hippo_stdp.io.recordings.clock import Clock
from hippo_stdp.io.recordings.excel import read_excel
from hippo_stdp.io.recordings.matlab import read_matlab
from hippo_stdp.io.recordings.neurosuite import read_neurosuite, shank_files
from hippo_stdp.io.recordings.nwb import read_nwb
from hippo_stdp.io.recordings.phy import phy_times, read_phy
from hippo_stdp.io.recordings.spikes import Spikes
from hippo_stdp.io.recordings.text import read_text_table
from hippo_stdp.io.recordings.variables import read_npz
from hippo_stdp.io.result import METADATA, Result

_WITH_VARIABLES = {
    ".mat": read_matlab,
    ".npz": read_npz,
    ".xls": read_excel,
    ".xlsm": read_excel,
    ".xlsx": read_excel,
}
_FOREIGN = re.compile(r"\.(abf|bin|gz|h5|hdf5|json|kwik|nev|nex5?|nix|ntt|ods|parquet|pickle|pkl|pl2|plx|xlsb|zip)")
_FORMATS = "CSV or text, Excel (.xlsx, .xls), .npy, .npz, .mat, .nwb, and Phy, Neurosuite or result folders"


def read_spikes(
    path: str | Path, time_unit: str | None = None, *, sampling_rate: Any = None, variable: str | None = None
) -> pd.DataFrame:
    """The spikes of a file, or of a sorter's folder, as columns ``unit`` and ``time_s`` in order of time.

    `time_unit` is "s", "ms", "us" or "samples", and is needed unless the file states it. So is `sampling_rate`,
    in Hz, for samples. `variable` picks a MATLAB variable or field, an .npz key or an Excel sheet.
    """
    given = Clock.given(time_unit, sampling_rate)
    if not isinstance(path, str | os.PathLike):
        raise SettingError("path", f"must be the name of a file or a folder, not a {type(path).__name__}.")
    try:
        spikes = _read(user_path(path), None if variable is None else str(variable))
        if not len(spikes.times):
            raise InputError(f"{spikes.source} has no spikes. Check that it was saved whole.")
        return spikes.table(given)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the name and the folder you are in.") from None
    except MemoryError:
        raise InputError(f"{path} does not fit in the free memory. Save only the units that you need.") from None


def _read(path: Path, variable: str | None) -> Spikes:
    # This reports a missing file before a reader can complain of something else.
    path.stat()
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix in _WITH_VARIABLES:
        return _WITH_VARIABLES[suffix](path, variable)
    if variable is not None:
        raise SettingError("variable", f"is for MATLAB, .npz and Excel files, not for {path}. Leave it out.")
    if times := phy_times(path):
        return read_phy(times)
    if files := shank_files(path):
        return read_neurosuite(path, files)
    if (path / METADATA).is_file():
        path, suffix = Result(path).folder / "spikes.npy", ".npy"
    if suffix == ".npy":
        return from_array(str(path), load_npy(path))
    if suffix == ".nwb":
        return read_nwb(path)
    if suffix == ".xml":
        raise InputError(f"{path} has no {path.stem}.res.K and {path.stem}.clu.K beside it. Copy the whole session.")
    if path.is_dir() or _FOREIGN.fullmatch(suffix):
        raise InputError(
            f"{path} is not in a format that spikes are read from: {_FORMATS}. Save it as one of these, or load it "
            "with Neo and pass its trains."
        )
    return read_text_table(path)
