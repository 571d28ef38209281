import json
import tomllib

import numpy as np
import pandas as pd
import pytest

import hippo_stdp as hs
from hippo_stdp.cli import main
from hippo_stdp.models.presets import RULES
from hippo_stdp.models.rules.pairing import PAIRINGS
from hippo_stdp.synapse.fit import parameters as fit_parameters
from tests.support import SMALL, TRIPLET, set_flags

QUICK = {"effort": 0.01}
DT_MS = np.array([-80, -40, -20, -10, -5, 5, 10, 20, 40, 80])
TRUTH = {"a_plus": 0.012, "a_minus": 0.005, "tau_plus": 14, "tau_minus": 45}


def window(noise=0.0, seed=0):
    """60 lone pairs, in closed form."""
    each = np.where(DT_MS > 0, 0.012 * np.exp(-DT_MS / 14), -0.005 * np.exp(DT_MS / 45))
    change = 60 * each + np.random.default_rng(seed).normal(0, noise, len(DT_MS))
    return pd.DataFrame({"dt_ms": DT_MS, "frequency_hz": 0.1, "change": change, "sem": 0.02})


def values(fit):
    return dict(zip(fit.table.parameter, fit.table.value, strict=True))


@pytest.mark.parametrize("start", [{}, {"a_plus": 0, "a_minus": 5e-10}, {"a_plus": 1, "tau_minus": "500 ms"}])
def test_known_parameters_are_recovered(start):
    fit = hs.fit(hs.PairSTDP(**start), window(), effort=0.03)
    assert values(fit) == pytest.approx(TRUTH, rel=1e-3)
    assert fit.summary["error_held_out"] < 1e-3 < 10 < fit.summary["error_start"]


def test_an_own_rule_recovers_its_triplet_term_and_admits_what_it_cannot_know():
    # With pairs 100 s apart, only a post-pre-post motif brings in the triplet term, and none brings in tau_x.
    gaps = np.array([5, 10, 20, 40, 80])
    each = np.exp(-5 / 16.8) * (0.004 + 0.01 * np.exp(-(gaps + 5) / 50)) - 0.003 * np.exp(-gaps / 33.7)
    motifs = {"pre_ms": 0, "post_ms": [*([-gap, 5] for gap in gaps), 5, -5], "frequency_hz": 0.001, "sem": 0.003}
    data = pd.DataFrame({**motifs, "change": 60 * np.r_[each, 0.004 * np.exp(-5 / 16.8), -0.003 * np.exp(-5 / 33.7)]})
    fit = hs.fit(TRIPLET.updated({"a3_plus": 0}), data, fixed="tau_plus, tau_minus", **QUICK)
    known = {"a2_plus": 0.004, "a3_plus": 0.01, "a2_minus": 0.003, "tau_y": 50}
    assert values(fit) == pytest.approx({**known, "a3_minus": 1.4e-3, "tau_x": 946}, rel=1e-3)
    assert "do not constrain a3_minus, tau_x" in repr(fit)


def test_a_seed_decides_everything_and_bounds_hold():
    options = {"bounds": {"tau_plus": ("20 ms", "30 ms")}, **QUICK}
    first, again, other = (hs.fit("pair", window(0.02), seed=seed, **options) for seed in (1, 1, 2))
    assert first.summary == again.summary != other.summary
    assert values(first)["tau_plus"] == pytest.approx(20, rel=1e-3)
    assert first.summary["parameters"]["tau_plus"]["verdict"] == "wide, and only rough"


def test_values_stay_where_the_class_accepts_them():
    upside_down = hs.fit("pair", window().assign(change=lambda table: -table.change), **QUICK)
    assert upside_down.summary["error"] == pytest.approx(upside_down.summary["error_no_change"], rel=1e-3)
    calcium = hs.rule("calcium")
    for name, ends in {"b": (1, 25), "beta": (0, 1), "calcium_delay": (0, 1)}.items():
        axis = fit_parameters.axis_for(calcium, name, None, lambda given: np.array(list(given.values())) * 1e3, False)
        assert (axis.low, axis.high) == pytest.approx(ends)


def test_a_pair_rule_fails_by_its_nature_where_the_triplet_rule_beats_its_published_error():
    triplet = hs.fit("pfister2006_hippocampus", "wang2005", test=["wang2005", "bi_poo1998"], effort=0.05)
    assert triplet.summary["error"] <= 2.827 < triplet.summary["error_held_out"]
    assert list(triplet.errors.use) == ["fit", "test"]
    assert hs.fit("pair", "wang2005", effort=0.03).summary["error"] > 2 * 2.9


def test_the_command_saves_a_model_file(tmp_path, capsys):
    data, out = tmp_path / 'my "best" cells, 2024.csv', tmp_path / "fit"
    window(0.02).to_csv(data, index=False)
    citation = 'a """quote""" \\ and\n[network]'
    flags = ["--data", str(data), "--free", "a_plus", "--effort", "0.12", "--set", f"rule.citation={citation}"]
    assert main(["fit", "--rule", "pair", *flags, "--out", str(out), "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["resamples"], summary["linearised"], summary["folds"]) == (100, False, 10)
    model = tomllib.loads((out / "model.toml").read_text(encoding="utf-8"))
    assert list(model) == ["rule"] and model["rule"]["citation"].endswith(citation)
    board = hs.scoreboard([out / "model.toml", hs.load(out).rule], data)
    assert list(board.table.error) == pytest.approx([summary["error"]] * 2) and board.table.fitted.all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"free": "w_max"}, "unit of weight"),
        ({"free": ["mu"]}, "never read it"),
        ({"fixed": "tau_plsu"}, "Did you mean tau_plus"),
        ({"free": []}, "1 to 20 parameters"),
        ({"bounds": {"tau_plus": (5, 50)}}, "needs a unit"),
        ({"bounds": {"a_plus": (-1, 1)}}, "at least 0"),
        ({"bounds": {"a_plus": (1, 0)}}, "must rise"),
        ({"bounds": {"a_plus": 1}}, "a lowest and a highest"),
        ({"effort": 0}, "at least 0.01"),
        ({"test": "wang2005"}, "the data being fitted"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.fit("pair", "wang2005", **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name, rule in RULES.items() if name == rule.model and "btsp" not in name] + ["luboeinski2021"]
)
def test_every_kind_of_rule_can_be_fitted(name):
    summary = hs.fit(name, "markram1997", **QUICK).summary
    assert summary["error"] <= summary["error_start"] * 1.001


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pairing", "data", "published"),
    [
        ("all_to_all", "sjostrom2001_pfister", 0.33),
        ("nearest", "sjostrom2001_pfister", 0.22),
        ("all_to_all", "wang2005", 2.9),
        ("nearest", "wang2005", 2.9),
    ],
)
def test_the_published_triplet_errors_are_matched_from_a_neutral_start(pairing, data, published):
    amplitudes = dict.fromkeys(("a2_plus", "a3_plus", "a2_minus", "a3_minus"), 0.002)
    start = hs.TripletSTDP(pairing=pairing, tau_x="100 ms", tau_y="100 ms", **amplitudes)
    # The published errors have two digits.
    assert hs.fit(start, data, effort=0.2).summary["error"] < 1.03 * published


@pytest.mark.slow
@pytest.mark.parametrize("pairing", PAIRINGS)
@pytest.mark.parametrize(("data", "triplet"), [("sjostrom2001_pfister", 0.33), ("wang2005", 2.9)])
def test_no_pairing_scheme_matches_the_triplet_rule(pairing, data, triplet):
    assert hs.fit(hs.PairSTDP(pairing=pairing), data, effort=0.15).summary["error"] > 1.5 * triplet


@pytest.mark.slow
def test_a_network_runs_the_fitted_rule(tmp_path):
    fit = hs.fit("pfister2006_hippocampus", "wang2005", effort=0.05)
    fit.save(tmp_path / "fit")
    flags = ["--model", str(tmp_path / "fit" / "model.toml"), *set_flags(SMALL), "--out", str(tmp_path / "run")]
    assert main(["run", "autoassoc", *flags]) == 0
    assert hs.load(tmp_path / "run").settings["rule"] == fit.rule.to_dict()


def test_a_saved_fit_keeps_its_network_and_knows_its_data_by_content(tmp_path):
    model, data = tmp_path / "mine.toml", tmp_path / "data.csv"
    model.write_text('[network]\nefficacy = "1 mV"\n[rule]\nmodel = "pair"\n')
    data.write_text("dt_ms,change,sem\n5,0.4,0.1\n20,0.2,0.1\n-5,-0.3,0.1\n-20,-0.1,0.1\n")
    hs.fit(model, data, free=["a_plus"], effort=0.01).save(tmp_path / "first")
    saved = tmp_path / "first" / "model.toml"
    assert 'efficacy = "1 mV"' in saved.read_text()
    assert hs.scoreboard(saved, data).summary["fitted_on"] == {"first": ["data"]}
    data.write_text("dt_ms,change,sem\n5,0.5,0.1\n20,0.1,0.1\n-5,-0.2,0.1\n")
    assert hs.scoreboard(saved, data).summary["fitted_on"] == {}


def test_a_rule_that_the_data_cannot_test_is_not_fitted():
    with pytest.raises(hs.InputError, match="only after a reward"):
        hs.fit(hs.RewardSTDP(tonic_dopamine=0), "markram1997")
    with pytest.raises(hs.InputError, match="does not read the voltage"):
        hs.fit("pair", pd.DataFrame({"clamp_mv": [-50, -20], "change": [-0.2, 0.3]}))
