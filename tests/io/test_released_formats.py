"""Folders written by released versions must open, whole, in every later one. Never regenerate them."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

import hippo_stdp as hs
from tests.support import ROOT

DATA = ROOT / "tests/data"
RESULT_V1 = DATA / "result_v1"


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


def test_a_run_of_format_1_still_counts_as_the_same_run(cpp):
    stored = hs.load(RESULT_V1)
    options = {"seed": stored.seed, "mode": stored.summary["mode"], "settings": stored.settings, "progress": False}
    assert hs.protocols.autoassoc.run(**options, out=RESULT_V1, resume=True).summary == stored.summary


def test_a_sweep_of_format_1_opens_whole(tmp_path):
    sweep, stored = hs.load(DATA / "sweep_v1"), pd.read_csv(DATA / "sweep_v1/points.csv")
    assert len(stored) == 4
    for column in ("rule.a_plus", "seed", "auc"):
        assert sweep.points[column].tolist() == pytest.approx(stored[column].tolist())
    sweep.save(tmp_path / "copy")


def assert_holds(table, file):
    """Every cell, as Python's own csv module and float read it."""
    with file.open(newline="", encoding="utf-8") as text:
        header, *rows = csv.reader(text)
    assert list(table) == header
    for name, cells in zip(header, zip(*rows, strict=True) if rows else [()] * len(header), strict=True):
        if table[name].dtype.kind == "f":
            np.testing.assert_array_equal(table[name], [float(cell or "nan") for cell in cells])
        else:
            written = [" ".join(map(str, value)) if name == "cue" else str(value) for value in table[name].fillna("")]
            assert written == list(cells)


def test_every_file_of_the_result_is_read():
    result = hs.load(RESULT_V1)
    for folder, recording in {"": result, **{f"controls/{k}": each for k, each in result.controls.items()}}.items():
        assert np.array_equal(recording.spikes.to_records(index=False), np.load(RESULT_V1 / folder / "spikes.npy"))
        for file in (RESULT_V1 / folder).glob("*.csv"):
            assert_holds(recording.table(file.stem), file)
    assert np.array_equal(result.patterns, np.load(RESULT_V1 / "patterns.npy"))
    network = {file.stem: np.load(file) for file in RESULT_V1.glob("network/*.npy")}
    assert np.array_equal(result.weights.post, network["recurrent.post"])
    assert np.array_equal(np.bincount(result.weights.pre), np.diff(network["recurrent.row_start"]))
    delays_s = network["excitatory.delay_steps"] * result.network["dt_s"]
    assert np.array_equal(result.weights.delay_s, delays_s[result.weights.pre])


@pytest.mark.parametrize("name", ["report_v1", "comparison_v1"])
def test_every_table_of_a_report_is_read(name):
    report = hs.load(DATA / name)
    assert report.tables.keys() == {file.stem for file in (DATA / name).glob("*.csv")}
    for table, content in report.tables.items():
        assert_holds(content, DATA / name / f"{table}.csv")
    assert report.summary == json.loads((DATA / name / "report.json").read_text())["summary"]


@pytest.mark.parametrize("name", ["sweep_v1", "comparison_v1/battery"])
def test_a_sweep_gives_the_tables_that_it_stored(name):
    sweep = hs.load(DATA / name)
    for file in (DATA / name).glob("*.csv"):
        table = sweep.differences() if file.stem == "differences" else getattr(sweep, file.stem)
        stored = pd.read_csv(file)
        pd.testing.assert_frame_equal(table[list(stored)].fillna(np.nan), stored, check_dtype=False)


def test_a_comparison_of_format_1_opens_whole(tmp_path):
    comparison = hs.load(DATA / "comparison_v1")
    points = pd.read_csv(DATA / "comparison_v1/points.csv")
    assert comparison.means.auc[["ca3", "bush2010"]].to_dict() == pytest.approx(
        points.groupby("rule").auc.mean().to_dict()
    )
    comparison.save(tmp_path / "copy")
    assert repr(hs.load(tmp_path / "copy")) == repr(comparison)


def test_a_report_of_format_1_opens_whole(tmp_path):
    report = hs.load(DATA / "report_v1")
    assert report.dw == pytest.approx(0.012629, abs=1e-6)
    assert report.course.time_s.tolist() == [0.01, 0.014, 0.02, 0.027]
    assert report.tables["spikes"].unit.tolist() == ["pre", "pre", "post", "post"]
    report.save(tmp_path / "copy")
