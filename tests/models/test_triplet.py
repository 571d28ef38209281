"""The triplet presets against the errors that their published values give on the data they were fitted to."""

import numpy as np
import pandas as pd
import pytest
from brian2 import second

import hippo_stdp as hs
from tests.support import ROOT

DATA = ROOT.parent / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.exists(), reason="needs the published measurements")
NEAREST = {
    "a2_plus": 4.6e-3,
    "a3_plus": 9.1e-3,
    "a2_minus": 3e-3,
    "a3_minus": 7.5e-9,
    "tau_x": "575 ms",
    "tau_y": "47 ms",
}


def error(rule, name):
    data, unclipped = pd.read_csv(DATA / name), rule.updated({"w_max": 100})
    changes = []
    for row in data.itertuples():
        if name == "wang2005.csv":
            period, trains = 1, [np.array(times.split(), dtype=float) for times in (row.pre_ms, row.post_ms)]
        else:
            period, trains = 1 / row.frequency_hz, [np.zeros(1), np.array([row.dt_ms])]
        pre, post = (np.add.outer(1 + period * np.arange(60), train / 1000).ravel() * second for train in trains)
        changes.append(hs.predict(unclipped, pre, post).dw)
    return np.mean(((changes - data.change) / data["sem"]) ** 2)


@pytest.mark.parametrize(
    ("rule", "data", "expected"),
    [
        (hs.rule("pfister2006_cortex"), "sjostrom2001_frequency.csv", 0.342),
        (hs.rule("pfister2006_hippocampus"), "wang2005.csv", 2.827),
        (hs.TripletSTDP(pairing="nearest", **NEAREST), "wang2005.csv", 2.717),
    ],
)
def test_published_errors_and_the_pair_terms_alone(rule, data, expected):
    assert error(rule, data) == pytest.approx(expected, rel=0.01)
    assert error(rule.updated({"a3_plus": 0, "a3_minus": 0}), data) > 3 * expected
