"""Stand-ins for the files that the manual's examples take from the reader."""

import shutil

import numpy as np
import pandas as pd
from PIL import Image
from scipy.io import savemat

from hippo_stdp.io.exchange import to_nwb
from tests.support import ROOT


def write_all(folder):
    rng = np.random.default_rng(0)
    for name in ("models", "protocols"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "models/triplet.toml", folder / "my_rule.toml")
    _spikes(folder, rng)

    lags = np.array([-40, -20, -10, -5, 5, 10, 20, 40])
    window = np.where(lags > 0, 0.6, -0.3) * np.exp(-abs(lags) / 20)
    pd.DataFrame({"dt_ms": lags, "change": window, "sem": 0.05}).to_csv(folder / "mine.csv", index=False)

    time = np.arange(0, 300, 0.05)
    path = pd.DataFrame({"time_s": time, "x_cm": 50 + 50 * np.sin(time / 2), "y_cm": 50 + 40 * np.sin(time / 7.3)})
    for name in ("path.csv", "my_rat.csv"):
        path.to_csv(folder / name, index=False)

    (folder / "photos").mkdir()
    for name in "abc":
        Image.fromarray(rng.integers(256, size=(40, 40), dtype=np.uint8)).save(folder / "photos" / f"{name}.png")


def _spikes(folder, rng):
    samples = np.sort(rng.choice(30_000 * 20, 300, replace=False))
    units = rng.choice([6, 191, 206], len(samples))
    pd.DataFrame({"unit": units, "time": samples / 30}).to_csv(folder / "units.csv", index=False)
    to_nwb(folder / "units.nwb", pd.DataFrame({"unit": units, "time_s": samples / 30_000}))
    shutil.copy(folder / "units.nwb", folder / "A8604-211122.nwb")
    savemat(folder / "session.mat", {"units": {"ts": samples}})
    sorter = folder / "kilosort_output"
    sorter.mkdir()
    np.save(sorter / "spike_times.npy", samples)
    np.save(sorter / "spike_clusters.npy", units)
    (sorter / "params.py").write_text("sample_rate = 30000.0\n")
