"""The classical memories as baselines: the spiking network's own wiring and cues, closed forms, and the table."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import stats

import hippo_stdp as hs
from tests.studies.test_compare import made_up, measured
from tests.support import SMALL


def baselines(**options):
    return hs.baselines(model="thesis_ca3", **options)


def means(**options):
    return baselines(**options).pivot(index="rule", columns="score", values="mean")


def test_a_baseline_has_a_spiking_runs_own_synapses_patterns_and_cues(small_result, monkeypatch):
    asked, recall = [], hs.classical.Memory.recall

    def watched(memory, cues, hold):
        asked.append((memory, cues))
        return recall(memory, cues, hold)

    monkeypatch.setattr(hs.classical.Memory, "recall", watched)
    baselines(seeds=[small_result.seed], settings=SMALL | {"network.connectivity": 0.2}, measures="none")
    assert {type(memory) for memory, _ in asked} == set(hs.classical.MEMORIES.values())
    for memory, cues in asked:
        assert np.array_equal(np.argwhere(memory.connected), small_result.weights[["pre", "post"]])
        assert np.array_equal(memory.patterns, small_result.patterns)
        assert np.array_equal([np.flatnonzero(cue) for cue in cues], list(small_result.trials.cue))


def test_recall_follows_the_chance_that_the_cue_reaches_a_target():
    levels = {"measures.cue_size": 0.04, "measures.lost_synapses": 0.9, "measures.trials": 20}
    found = means(seeds=2, measures=["cue_size", "lost_synapses"], settings=levels)
    for label in ("linear (classical)", "willshaw (classical)"):
        assert found.cue_size_auc[label] == pytest.approx(1 - (1 - 0.4) ** 2 / 2, abs=0.02)
        assert found.lost_synapses_auc[label] == pytest.approx(1 - (1 - 0.04) ** 25 / 2, abs=0.02)
    assert found.auc_shuffled.to_numpy() == pytest.approx(0.5, abs=0.05)


def test_own_patterns_with_half_of_the_cells_on_suit_hopfield():
    patterns = np.random.default_rng(101).random((4, 200)) < 0.5
    options = {"seeds": 1, "measures": "none", "settings": SMALL | {"network.connectivity": 1}}
    assert means(patterns=patterns, **options).auc["hopfield (classical)"] == 1
    assert baselines(**options | {"settings": {}}).query("score == 'auc'")["mean"].tolist() == [1, 1, 0.5, 1]


def test_switching_is_relative_to_the_pure_cues_so_a_linear_memory_blends_whatever_its_crosstalk():
    crowded = {"network.connectivity": 1, "patterns.kind": "random", "patterns.count": 60, "measures.trials": 20}
    found = means(seeds=1, measures="morph", settings=crowded).switching
    # A straight line from -1 to 1 is 0.6, 0.2, 0.2 and 0.6 from zero at the four mixed cues.
    assert found["linear (classical)"] == pytest.approx(0.4, abs=0.03)
    assert found["covariance (classical)"] > 0.8
    assert np.isnan(found["hopfield (classical)"])


def test_baselines_follow_the_rules_in_the_table_and_figure(tmp_path):
    rule, classical = [0.7, 0.8, 0.9], [0.95, 0.97, 1.0]
    points = pd.DataFrame({"rule": "linear (classical)", "seed": [1, 2, 3], "auc": classical})
    report = made_up({"mine": map(measured, rule)}).with_baselines(points, pd.DataFrame())
    row = report.table.set_index(["rule", "score"]).loc["linear (classical)", "auc"]
    assert (row.difference_low, row.difference_high) == pytest.approx(
        stats.ttest_rel(classical, rule).confidence_interval()
    )
    assert report.shown().set_index("rule").loc["linear (classical)", ["gain", "rest_auc"]].tolist() == ["-", "-"]
    figure = report.plot()
    pyplot.close(figure)
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["mine", "linear (classical)"]
    report.save(tmp_path / "saved")
    assert repr(hs.load(tmp_path / "saved")) == repr(report)


def test_what_cannot_have_baselines_is_refused():
    with pytest.raises(hs.InputError, match="up to 4,000 cells"):
        hs.baselines(settings={"network.n_excitatory": 5000})
    with pytest.raises(hs.InputError, match="label of a baseline"):
        hs.compare({"linear (classical)": "ca3"}, mode="numpy")
