"""Folders written by released versions must open, whole, in every later one. Never regenerate them."""

import json

import numpy as np

import hippo_stdp as hs
from tests.support import ROOT

RESULT_V1 = ROOT / "tests/data/result_v1"


def test_a_result_of_format_1_opens_whole(tmp_path):
    result = hs.load(RESULT_V1)
    assert result.summary == json.loads((RESULT_V1 / "result.json").read_text())["summary"]
    assert np.array_equal(result.spikes.time_s, np.load(RESULT_V1 / "spikes.npy")["time_s"])
    assert np.array_equal(result.weights.w, np.load(RESULT_V1 / "network/recurrent.w.npy"))
    assert result.patterns.shape == (2, 40)
    assert [len(cue) for cue in result.trials.cue] == [5, 5]
    assert {name: len(control.trials) for name, control in result.controls.items()} == {"shuffled": 2, "untrained": 2}
    result.save(tmp_path / "copy")
    assert (tmp_path / "copy/figure.png").exists()


def test_a_network_of_format_1_can_be_probed(cpp):
    probed = hs.protocols.autoassoc.run(start_from=RESULT_V1, settings={"training.sweeps": 0}, progress=False)
    assert probed.weights.w0.equals(hs.load(RESULT_V1).weights.w)
