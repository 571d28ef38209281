"""What a comparison says and saves, on made-up runs of the capacity measure and on a stored one."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import hippo_stdp as hs
from hippo_stdp.protocols.measures.settings import Settings
from hippo_stdp.settings.merging import flatten
from hippo_stdp.studies.compare.calibrated import pattern_table, write_models
from hippo_stdp.studies.compare.comparison import comparison
from hippo_stdp.studies.sweep.point import failure
from hippo_stdp.studies.targets import request
from tests.plots.support import faults
from tests.support import ROOT

STORED = ROOT / "tests/data/comparison_v1"
LOADS = (4, 8, 16)
RUNAWAY = failure(hs.RunawayError("Runaway firing"))


def recalled(*counts, auc=0.8):
    """One seed with so many patterns recalled at each load; None is a runaway."""
    numbers = [count or 0 for count in counts]
    summary = {"auc": 0.9, "capacity": max(numbers), "capacity_at_limit": numbers[-1] == max(numbers) > 0}
    summary |= {"capacity_runaways": counts.count(None), "curves": []}
    for load, count in zip(LOADS, counts, strict=True):
        point = {"curve": "capacity", "x": load, "y": (count or 0) / load, "control": None, "runaway": count is None}
        summary["curves"].append(point)
        summary[f"auc_at_load_{load}"] = 0.5 if count is None else auc
    return {"summary": summary, "error": None, "mode": "cpp"}


def swept(outcomes, **changes):
    settings = Settings().updated({"measures": {"run": "capacity", "capacity": LOADS}, **changes}).to_dict()
    points = [
        {"condition": index, "seed": seed, **outcome}
        for index, own in enumerate(outcomes.values())
        for seed, outcome in enumerate(own, 1)
    ]
    conditions = [{"labels": {"rule": name}, "settings": settings} for name in outcomes]
    sweep = {"protocol": "battery", "seeds": [1, 2, 3], "axes": {"rule": list(outcomes)}, "conditions": conditions}
    return hs.SweepResult(sweep | {"points": points}, {})


def compared(sweep):
    rules = pd.DataFrame({"rule": sweep.axes["rule"], "gain": 1, "efficacy_mv": 2, "at_edge": False})
    return comparison(sweep, rules.assign(synapse_error=1.0), rules, ())


@pytest.fixture
def sweep():
    yield swept(
        {
            "fragile": [recalled(3, None, None), RUNAWAY, recalled(None, None, None)],
            "stopped": [recalled(4, 8, None)] * 3,
            "blurred": [recalled(4, 2, None)] * 3,
            "weak": [recalled(0, None, None, auc=0.85)] * 3,
            "roomy": [recalled(4, 8, 16)] * 3,
        }
    )
    pyplot.close("all")


def test_the_curves_are_drawn_from_the_comparisons_own_scores(sweep):
    report = compared(sweep)
    figure = report.plot_curves()
    share, auc, capacity = figure.axes
    assert share.lines[0].get_ydata()[0] == pytest.approx(0.75 / 3)
    assert auc.lines[0].get_ydata()[0] == pytest.approx((0.8 + 0.5 + 0.5) / 3)
    assert capacity.lines[0].get_xdata()[0] == report.means.capacity["fragile"] == 3 / 3
    assert "over 3 seeds" in figure.get_suptitle()
    assert not list(faults(figure))


def test_the_plain_sweep_draws_no_mean_of_the_surviving_seeds(sweep):
    figure = sweep.plot()
    assert figure.axes[0].lines[0].get_ydata()[0] == pytest.approx(0.75 / 3)
    assert math.isnan(figure.axes[1].lines[0].get_xdata()[0])
    assert figure.legends[0].get_texts()[0].get_text() == "fragile (1 failed)"


def test_the_notes_say_what_capacity_is_and_what_limited_it(sweep):
    report = compared(sweep)
    notes = "\n".join(report.notes)
    assert "auc of 0.9 or more" in notes and "The loads were 4, 8, 16." in notes
    assert (
        "crosstalk: fragile (in training on 1 seed, at load 8 on 1 seed, at load 4 on 1 seed); "
        "stopped (at load 16 on 3 seeds). Try --model encoding_ca3"
    ) in notes
    assert "did not set capacity: blurred (at load 16 on 3 seeds); weak (at load 8 on 3 seeds)." in notes
    assert "weak 0.85" in notes
    stopped = report.shown().set_index("rule").loc["stopped"]
    assert (stopped.whole_runs_failed, stopped.capacity[-2:]) == ("0", "!3")
    assert "!N On N of the 3 seeds, at least one test" in notes


def test_the_remedy_is_offered_only_where_it_could_help():
    calm = compared(swept({"calm": [recalled(4, 2, 0)] * 3}))
    stable = compared(swept({"wild": [recalled(4, None, None)] * 3}, inhibition={"kind": "feedback"}))
    assert "encoding_ca3" not in repr(calm) + repr(stable)
    assert "crosstalk" in repr(stable) and "crosstalk" not in repr(calm)


def test_lower_bounds_are_marked_after_saving_too(sweep, tmp_path):
    compared(sweep).save(tmp_path / "saved")
    assert (tmp_path / "saved/curves.png").exists()
    capacity = hs.load(tmp_path / "saved").plot().axes[-1]
    assert [line.get_xydata().tolist() for line in capacity.lines if line.get_label() == "lower bound"] == [[[16, 4]]]


def test_a_comparison_that_lost_every_seed_is_saved_without_curves(tmp_path):
    report = compared(swept({"wild": [RUNAWAY] * 3}))
    report.save(tmp_path / "saved")
    assert "wild (in training on 3 seeds)" in "".join(report.notes)
    with pytest.raises(hs.InputError, match="has no curves"):
        report.plot_curves()


def test_the_model_files_give_the_settings_that_were_run(tmp_path):
    hs.load(STORED).save(tmp_path / "copy")
    files = sorted((tmp_path / "copy/models").iterdir())
    for file, stored in zip(files, hs.load(STORED / "battery").settings, strict=True):
        ran = Settings().updated(stored)
        again = request(tmp_path / "copy/battery.toml", model=file).settings
        assert float(again.network.efficacy) == pytest.approx(float(ran.network.efficacy), rel=1e-12)
        expected, found = (dict(flatten(each.to_dict())) for each in (ran, again))
        assert {name for name in expected | found if expected[name] != found[name]} <= {"network.efficacy", "citation"}
        assert request("autoassoc", model=file).settings.rule == ran.rule


def test_any_label_gives_a_file_of_its_own_inside_the_folder(tmp_path):
    labels = ["../../up", "a/b", "A B", "a b", "con", "ß" * 300, "x.toml+y" * 50, '"""\n[network]']
    rule = hs.PairSTDP(w_max=0.5).updated({"mechanisms": {"learning_gain": {"learning_gain": 2}}})
    terms = hs.load(STORED).settings | {"rules": dict.fromkeys(labels, rule.to_dict())}
    rules = pd.DataFrame({"rule": labels, "gain": np.arange(1.0, 9), "efficacy_mv": 3.0})
    write_models(tmp_path, terms, {"rules": rules})
    files = sorted((tmp_path / "models").iterdir())
    assert len({file.name.casefold() for file in files}) == len(labels)
    for gain, file in enumerate(files, 1):
        settings = request("autoassoc", model=file).settings
        assert settings.rule.mechanisms["learning_gain"].learning_gain == 2 * gain
        assert settings.network.w0 == 0.5 * terms["settings"]["network"]["w0"]


def test_own_patterns_go_with_the_model_files(tmp_path):
    report = hs.load(STORED)
    patterns = np.random.default_rng(0).random((3, report.settings["settings"]["network"]["n_excitatory"])) < 0.2
    tables = {**report.tables, "patterns": pattern_table(patterns)}
    replace(report, tables=tables, settings=report.settings | {"own_patterns": "mine"}).save(tmp_path / "copy")
    asked = request("autoassoc", model=tmp_path / "copy/models/1_ca3.toml")
    asked.admit(None, None)
    assert np.array_equal(asked.planned().patterns, patterns)


def test_the_methods_follow_the_settings():
    report = hs.load(STORED)
    text, rule = report.methods(), report.tables["rules"].iloc[0]
    assert f"{report.settings['settings']['network']['n_excitatory']} excitatory cells" in text
    assert f"ca3, {rule.gain:.4g} and {rule.efficacy_mv:.4g} mV" in text
    assert "over the seeds 101, 102," in text
    assert "cue_noise_auc is the mean auc" in text and "0.25, 0.5, 0.75" in text and "capacity" not in text
    assert "were not calibrated" in replace(report, settings=report.settings | {"rounds": 0}).methods()
