"""Each measure's effect and its control. Most start from ideal weights, which need no training."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest

import hippo_stdp as hs
from hippo_stdp.analysis.curves import CURVES, SCORES
from hippo_stdp.cli import main
from hippo_stdp.engine.runner import Runner
from hippo_stdp.engine.workspace import Workspace
from hippo_stdp.protocols.measures import retention
from hippo_stdp.protocols.measures.morph import hysteresis, switching
from hippo_stdp.protocols.shared import ca3
from hippo_stdp.settings.merging import flatten
from hippo_stdp.studies.sweep.plan import plan_sweep
from tests.support import ROOT, SMALL, set_flags

IDEAL = {
    "network": {"n_excitatory": 400, "connectivity": 0.5},
    "patterns": {"count": 6, "size": 40},
    "training": {"start": "ideal", "sweeps": 1},
    "recall": {"repeats": 1},
    "measures": {
        "trials": 4,
        "cue_size": [0.05, 0.5],
        "cue_noise": [0, 1],
        "capacity": [3, 60],
        "one_shot": [1, 12],
        "rest": ["0 s", "5 s"],
        "repeated_recall": [0, 1],
        "forgetting": [0, 2],
        "lost_cells": [0, 0.5, 0.9],
        "lost_synapses": [0, 0.5, 1],
        "spurious": [0.25],
        "morph": 4,
        "efficacy_range": [0.1, 1],
        "training_range": [1, 2],
        "persistence": [1],
    },
}
# Cells that do not adapt keep each other firing, at rates that would otherwise count as a runaway.
LATCHING = {
    **{"cells.excitatory.d": "0 mV", "drive.background_rate": "0.1 Hz"},
    **{"network.efficacy": "3 mV", "rule.a_plus": 0, "rule.a_minus": 0, "simulation.max_rate": "3000 Hz"},
    **{"training.sweeps": 0, "patterns.count": 2, "measures.controls": "none", "measures.spurious": [0.1, 4]},
}
TINY = SMALL | {
    "training.sweeps": 1,
    "measures": {
        **{"run": "lost_cells, forgetting, capacity", "trials": 1, "settle": "100 ms"},
        **{"lost_cells": 0.5, "forgetting": 1, "capacity": 2},
    },
}


def battery(measures, changes=None, **options):
    settings = IDEAL | {"measures.run": measures} | (changes or {})
    return hs.protocols.battery.run(seed=101, settings=settings, progress=False, **options)


def curve(result, name):
    return result.table("curves").query("curve == @name").set_index("x")


@pytest.fixture(scope="module")
def ideal(cpp):
    return battery("all")


def test_every_measure_has_its_curve_and_score_and_a_control_at_chance(ideal):
    points = ideal.table("curves")
    assert list(points.curve.unique()) == list(CURVES)
    assert SCORES.keys() <= ideal.summary.keys()
    aucs = points[[CURVES[name].y == "auc" for name in points.curve]]
    assert aucs.control.between(0.35, 0.65).all()


def test_completion_needs_enough_right_cells(ideal):
    size, noise = curve(ideal, "cue_size").y, curve(ideal, "cue_noise").y
    assert size[0.05] < 0.7 < 0.9 < size[0.5]
    assert noise[1] < 0.55
    assert noise[0] == size[0.5] == curve(ideal, "rest").y[0] == curve(ideal, "lost_cells").y[0]


def test_degradation_is_gradual_and_total_loss_is_chance(ideal):
    for name in ("lost_cells", "lost_synapses"):
        whole, half, most = curve(ideal, name).y
        assert whole - 0.05 > half > most + 0.1
    assert curve(ideal, "lost_synapses").y[1] == pytest.approx(0.5, abs=0.06)


def test_recall_holds_only_over_a_range_of_efficacy(ideal):
    weak, whole = curve(ideal, "efficacy_range").y
    assert weak < 0.7 and whole == curve(ideal, "cue_size").y[0.5]
    assert ideal.summary["efficacy_range"] == pytest.approx(np.log2(10) * (whole - 0.9) / (whole - weak))
    assert ideal.summary["training_range"] == 0


def test_recall_outlasts_its_cue_only_if_the_cells_latch(ideal):
    assert ideal.summary["persistence_auc"] < 0.6
    assert battery("persistence", LATCHING).summary["persistence_auc"] > 0.9


def test_an_overload_runs_away_and_costs_nothing_else(ideal):
    loads = curve(ideal, "capacity")
    assert list(loads.y) == [1, 0]
    assert list(loads.runaway) == [False, True]
    assert loads.control[3] == 0
    assert [name for name, value in ideal.summary.items() if name.endswith("_runaways") and value] == [
        "capacity_runaways"
    ]
    assert (ideal.summary["capacity"], ideal.summary["capacity_at_limit"]) == (3, False)
    assert ideal.summary["auc_at_load_3"] >= 0.9
    assert ideal.summary["auc_at_load_60"] == 0.5


def test_one_shot_learning_starts_from_nothing(ideal):
    learnt = curve(ideal, "one_shot").y
    assert ideal.summary["one_shot_auc"] == learnt[1] < 0.6 < 0.7 < learnt[12]


@pytest.mark.parametrize("depth", [1, 0.4])
def test_switching_and_hysteresis_do_not_depend_on_the_strength_of_recall(depth):
    x = np.linspace(0, 1, 6)

    def scored(scores, y):
        (value,) = scores(pd.DataFrame({"x": x, "y": y, "runaway": False}), []).values()
        return value

    assert scored(switching, depth * np.sign(x - 0.5)) == pytest.approx(1)
    assert scored(switching, depth * (2 * x - 1)) == pytest.approx(0.4)
    assert scored(hysteresis, np.full(6, -depth)) == pytest.approx(1)
    assert scored(hysteresis, depth * (2 * x - 1)) == pytest.approx(0)
    assert np.isnan(scored(switching, 0.05 * np.sign(x - 0.5)))


def test_a_weak_memory_follows_its_cue_and_a_strong_one_latches(ideal):
    strong = battery("time_course, hysteresis, spurious", LATCHING)
    weak = ideal.summary
    assert 1 <= weak["latency_ms"] < 50
    assert weak["persistence_ms"] < 50
    assert weak["switching"] > 0.15 > abs(curve(ideal, "morph").control.mean())
    assert weak["hysteresis"] < 0.1
    assert weak["spurious_recalled"] == 0
    assert strong.summary["persistence_ms"] > 900
    assert strong.summary["persistence_at_limit"]
    assert strong.summary["hysteresis"] > 0.2
    assert strong.summary["spurious_recalled"] == 0.5
    assert curve(strong, "spurious").y[0.1] < 0.6 < 0.9 < curve(strong, "spurious").y[4]


def test_plasticity_erodes_memories_and_frozen_weights_keep_them(cpp):
    longer = {"training.sweeps": 1, "measures.controls": "none", "drive.background_rate": "1 Hz"}
    longer |= {"measures.rest": ["0 s", "60 s"], "measures.repeated_recall": [0, 8], "measures.forgetting": [0, 40]}
    eroding = longer | {"rule.a_plus": 0, "rule.a_minus": 0.1, "training.presentation": "100 ms"}
    plastic, frozen = (battery("retention, forgetting", eroding | more) for more in ({}, {"rule.a_minus": 0}))
    for name in ("rest", "repeated_recall", "forgetting"):
        assert np.diff(curve(plastic, name).y) < -0.08
        assert abs(np.diff(curve(frozen, name).y)) < 0.05


def test_a_measure_is_the_same_alone_and_no_recall_has_no_timing(ideal, tmp_path):
    assert curve(battery("cue_noise"), "cue_noise").equals(curve(ideal, "cue_noise"))
    blank = battery("time_course", {"training.start": "untrained"}, out=tmp_path / "out")
    assert (blank.summary["latency_ms"], blank.summary["time_course_runaways"]) == (None, 0)
    assert hs.load(tmp_path / "out").summary == blank.summary
    with pytest.raises(hs.InputError, match="takes no --from"):
        battery("none", start_from=blank)


def test_a_runaway_spoils_the_later_points_of_its_own_curve(cpp):
    growing = {"rule.a_minus": 0, "rule.a_plus": 0.005, "measures.forgetting": [0, 100, 101]}
    result = battery("forgetting, rest", growing)
    points = curve(result, "forgetting")
    assert list(points.runaway) == [False, True, True]
    assert (result.summary["forgetting_auc"], result.summary["forgetting_runaways"]) == (0.5, 2)
    assert result.summary["rest_auc"] > 0.9


@pytest.mark.parametrize(("rule", "slow"), [("ca3", False), ("benuskova2007", True), ("ca3+tagging", True)])
def test_slow_state_is_noticed(rule, slow):
    assert retention.has_slow_state(hs.rule(rule).as_rule()) == slow


def test_a_rule_with_slow_state_lives_through_an_unbroken_history(cpp, tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "has_slow_state", lambda rule: True)
    settings = SMALL | {"measures.run": "rest", "measures.rest": "3 s", "recall.delay": "3 s"}
    asked, runner = hs.protocols.battery.EXPERIMENT.request(changes=[settings]), Runner(cpp)
    asked.admit(runner, None)
    jobs = {job.name: job for job in Workspace.prepare(tmp_path, asked, runner, cpp).plan.jobs.values()}
    runner.run(list(jobs.values()))
    usual, rested = (np.concatenate(list(jobs[name].output.spikes("excitatory"))) for name in ("trained", "rest_3.0"))
    until = asked.settings.training_steps(SMALL["patterns.count"]) + 6000
    assert np.array_equal(usual[usual[:, 0] < until], rested[rested[:, 0] < until])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"measures.run": "capcity"}, "Did you mean capacity?"),
        ({"measures.cue_size": "0.5, 2"}, "measures.cue_size must be above 0 and below 1"),
        ({"measures.cue_size": "0.001"}, "must cue from 1 to 99"),
        ({"measures.cue_size": ""}, "measures.cue_size must be a number"),
        ({"measures.rest": "100"}, "needs a unit"),
        ({"measures.rest": "0.1 ms"}, "whole number of time steps"),
        ({"measures.rest": "1000 h"}, "the limit is"),
        ({"measures.capacity": "100000"}, "the limit is 200,000"),
        ({"measures.spurious": "10"}, "all the 1000 excitatory cells"),
        ({"patterns.count": "1"}, "needs two patterns"),
        ({"training.sweeps": "0"}, "leave forgetting out of measures.run"),
    ],
)
def test_bad_measures_are_refused_before_any_build(changes, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ca3, "calibrate", lambda *_: pytest.fail("went on to build"))
    assert main(["run", "battery", *set_flags(changes)]) == 2
    assert message in capsys.readouterr().err


def test_the_shipped_files_cover_every_measure():
    names = ("completion", "capacity", "one_shot", "retention", "forgetting", "degradation", "time_course", "spurious")
    plans = [plan_sweep(ROOT / f"protocols/{name}.toml", None) for name in (*names, "morph", "ranges")]
    assert ", ".join(plan.conditions[0]["settings"]["measures"]["run"] for plan in plans) == ", ".join(CURVES)


@pytest.mark.slow
def test_both_modes_agree(cpp):
    slow, fast = (hs.protocols.battery.run(mode=mode, settings=TINY, progress=False) for mode in ("numpy", cpp))
    assert slow.summary | {"mode": cpp} == fast.summary


@pytest.mark.slow
def test_an_exported_battery_goes_on_past_a_runaway(cpp, tmp_path, capsys):
    growing = {"rule.a_minus": 0, "rule.a_plus": 0.005, "measures.forgetting": "0, 100, 101"}
    changes = dict(flatten(IDEAL)) | growing | {"measures.run": "forgetting, lost_cells, capacity"}
    flags = ["run", "battery", *set_flags(changes), "--json"]
    assert main([*flags, "--out", str(tmp_path / "here")]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert main([*flags, "--export", str(tmp_path / "project")]) == 0
    subprocess.run(["make", "run"], cwd=tmp_path / "project", check=True, capture_output=True)
    assert summary["forgetting_runaways"] == 2
    assert hs.load(tmp_path / "project").summary == summary
