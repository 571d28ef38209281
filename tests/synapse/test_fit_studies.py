"""Fits of several studies, on synthetic laboratories whose scales are known."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import hippo_stdp as hs
from hippo_stdp.cli import main

QUICK = {"free": ["a_plus", "tau_plus"], "effort": 0.02}
# The strongest laboratory tried the shortest lags, so its scale can be mistaken for a narrow window.
LAGS_MS = {"strong": [2, 5, 10, 15], "plain": [10, 15, 20, 30], "weak": [20, 30, 40, 60]}
SCALES = {"strong": 2, "plain": 1, "weak": 0.5}


def window(dt_ms, a_plus=0.008, tau_ms=25):
    return 60 * a_plus * np.exp(-np.asarray(dt_ms) / tau_ms)


def study(dt_ms, change, sem=0.002):
    return pd.DataFrame({"dt_ms": dt_ms, "frequency_hz": 0.1, "change": change, "sem": sem})


def laboratories(**scales):
    return {name: study(lags, (SCALES | scales)[name] * window(lags)) for name, lags in LAGS_MS.items()}


def test_the_scales_and_the_rule_are_recovered_and_a_fit_without_scales_fails():
    fit = hs.fit("pair", laboratories(), lab_error=0, **QUICK)
    assert list(fit.table.value) == pytest.approx([0.008, 25], rel=0.01)
    studies = fit.tables["studies"]
    assert dict(zip(studies.study, studies.scale, strict=True)) == pytest.approx(SCALES, rel=0.01)
    assert (studies.error_scaled < 0.1).all()
    control = hs.fit("pair", laboratories(), lab_error=0, lab_factor=1, **QUICK)
    assert control.table.value[1] < 15 and (control.tables["studies"].scale == 1).all()


def optimum(data):
    """The amplitude, the time constant and the scales with the highest posterior, by another optimiser."""

    def cost(logs):
        a_plus, tau_ms, *scales = np.exp(logs)
        misses = (
            (scale * window(own.dt_ms, a_plus, tau_ms) - own.change) ** 2 / (own["sem"] ** 2 + 0.2**2)
            for scale, own in zip(scales, data.values(), strict=True)
        )
        return sum(each.sum() for each in misses) + np.sum((logs[2:] / np.log(1.5)) ** 2)

    return np.exp(minimize(cost, np.log([0.01, 20, *np.ones(len(data))])).x)


def test_the_defaults_give_the_posterior_mode_and_each_fold_that_of_the_other_studies():
    data = laboratories(plain=1.6)
    fit = hs.fit("pair", data, **QUICK)
    points, studies = fit.tables["points"], fit.tables["studies"].set_index("study")
    assert [*fit.table.value, *studies.scale] == pytest.approx(optimum(data), rel=0.005)
    for name, own in data.items():
        others = {other: rows for other, rows in data.items() if other != name}
        expected = window(own.dt_ms, *optimum(others)[:2])
        assert list(points.held_out[points.data == name]) == pytest.approx(expected, rel=0.01)
        constant = pd.concat(others).change.mean()
        assert studies.error_constant_held_out[name] == pytest.approx(np.mean((own.change - constant) ** 2) / 0.002**2)
        assert studies.error_constant[name] == pytest.approx(np.var(own.change) / 0.002**2)


def test_a_study_cannot_sway_its_own_held_out_prediction_even_from_another_file():
    def held_out(scale):
        data = laboratories(strong=scale)
        halves = {"first": data["strong"][:2], "second": data.pop("strong")[2:]}
        data |= {name: hs.read_measurements(rows, study="strong") for name, rows in halves.items()}
        fit = hs.fit("pair", data, **QUICK)
        assert fit.summary["folds"] == 3
        return fit.tables["points"].held_out

    plain, moved = held_out(2), held_out(0.4)
    assert list(plain[8:]) == pytest.approx(list(moved[8:]), rel=1e-6)
    assert (abs(plain[:8] / moved[:8] - 1) > 0.05).any()


def test_tiny_error_bars_dominate_only_without_the_added_error():
    lags = [5, 10, 20, 40, 60]
    data = {f"usual {k}": study(lags, size * window(lags), 0.05) for k, size in enumerate((0.9, 1, 1.1, 1.2))}
    data["odd"] = study(lags, window(lags, tau_ms=10), 0.001)
    tau_ms, control = (hs.fit("pair", data, **QUICK, **more).table.value[1] for more in ({}, {"lab_error": 0}))
    assert abs(tau_ms - 25) < 3 and abs(control - 10) < 1


def test_one_study_in_two_files_is_fitted_as_one_table():
    whole = pd.concat(laboratories().values(), ignore_index=True)
    parts = [hs.read_measurements(rows, study="ours") for rows in (whole[:5], whole[5:])]
    joined, apart = hs.fit("pair", whole, lab_error=1, **QUICK), hs.fit("pair", parts, **QUICK)
    assert "studies" not in apart.tables and apart.table.equals(joined.table)
    assert apart.summary["error_held_out"] == joined.summary["error_held_out"]
    assert joined.summary["error_constant"] == pytest.approx(np.var(whole.change) / 0.002**2)


def test_a_group_from_the_command_line_leaves_out_the_factors_that_the_rule_does_not_read(tmp_path, capsys):
    flags = ["--data", "ca3_ca1", "--test", "culture", "--free", "a_plus", "--effort", "0.01", "--lab-factor", "2"]
    assert main(["fit", "--rule", "pair", *flags, "--out", str(tmp_path / "fit"), "--json"]) == 0
    studies = json.loads(capsys.readouterr().out)["studies"]
    assert {name: row["points"] for name, row in studies.items()} == {
        "wittenberg2006": 75,
        "brzosko2015_2017": 4,
        "tigaret2016": 7,
    }
    fit = hs.load(tmp_path / "fit")
    assert list(fit.errors.data[fit.errors.use == "test"]) == ["wang2005", "bi_poo1998"]
    assert "third factors: brzosko2015_dopamine, brzosko2017_acetylcholine" in repr(fit)
    assert "a factor of 2 of 1" in repr(fit)


@pytest.mark.parametrize(
    ("options", "message"), [({"lab_factor": 0.5}, "at least 1"), ({"lab_error": 20}, "at most 2")]
)
def test_bad_options(options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.fit("pair", "culture", **options)
