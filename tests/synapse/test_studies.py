import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar

import hippo_stdp as hs
from hippo_stdp.synapse import studies as module
from hippo_stdp.synapse.studies import Studies, relative_error

DT_MS = np.array([-40, -20, -10, 10, 20, 40])


def window(a_plus=0.005, a_minus=0.003, tau_ms=20):
    """60 lone pairs, in closed form."""
    return 60 * np.where(DT_MS > 0, a_plus, -a_minus) * np.exp(-np.abs(DT_MS) / tau_ms)


def pair(a_plus=0.005, a_minus=0.003, tau_ms=20):
    return hs.PairSTDP(a_plus=a_plus, a_minus=a_minus, tau_plus=f"{tau_ms} ms", tau_minus=f"{tau_ms} ms")


def measured(change, sem=0.05, **more):
    return pd.DataFrame({"dt_ms": DT_MS, "frequency_hz": 0.1, "change": change, "sem": sem, **more})


def test_each_study_gets_the_scale_of_the_other():
    studies = Studies({"weak": measured(0.5 * window()), "strong": measured(2 * window(), 0.1)})
    table = studies.errors(pair())
    assert studies.names == ["weak", "strong"] and list(table.rows) == [6, 6]
    assert list(table.scale) == pytest.approx([2, 0.5])
    assert relative_error(table) == pytest.approx(((2 / 0.5 - 1) ** 2 + (0.5 / 2 - 1) ** 2) / 2)
    assert list(table.error_constant) == pytest.approx([np.var(window()) * size**2 for size in (10, 20)])
    assert list(studies.errors(pair(), 2).error) == pytest.approx([np.mean((1.5 * window() / 0.05) ** 2), 0], abs=1e-9)
    assert Studies(measured(2 * window())).errors(pair()).scale[0] == 1


def test_the_best_scale_has_the_least_relative_error_and_stays_positive():
    studies = Studies({"a": measured(window(tau_ms=10)), "b": measured(window(0.01, 0.001), np.linspace(0.1, 0.3, 6))})
    found = minimize_scalar(lambda scale: relative_error(studies.errors(pair(), scale)), bounds=(0.1, 10))
    assert studies.best_scale(pair()) == pytest.approx(found.x, rel=1e-3)
    inverted = Studies({"a": measured(-window()), "b": measured(-2 * window())}).errors(pair())
    assert (inverted.scale > 0).all() and relative_error(inverted) == pytest.approx(1)


def test_other_numbers_reuse_the_predictor_also_in_a_pickled_copy(monkeypatch):
    studies = Studies(measured(window()))
    studies.errors(pair())
    monkeypatch.delattr(module, "InductionPredictor")
    for numbers in [(0.004, 0.001, 30), (0.002, 0.003, 10), (0.005, 0.003, 20)]:
        error = pickle.loads(pickle.dumps(studies)).errors(pair(*numbers)).error[0]
        assert error == pytest.approx(np.mean(((window(*numbers) - window()) / 0.05) ** 2), abs=1e-9)


def test_the_bounds_hold():
    error = Studies(measured(np.sign(DT_MS) * 0.5)).errors(pair(0.5, 0.5)).error[0]
    assert error == pytest.approx(0, abs=1e-9)


def test_all_rules_face_the_same_rows_and_one_that_needs_a_factor_is_untested():
    studies = Studies(measured(window(), dopamine_level=[1, 0, 0, 0, 0, 0], clamp_mv=[None] * 5 + [-30]))
    assert studies.left_out == 2 and studies.errors(pair()).rows[0] == 4
    assert np.isnan(relative_error(studies.errors(hs.RewardSTDP(tonic_dopamine=0))))
    with pytest.raises(hs.InputError, match="Add data that give only spikes"):
        Studies(measured(window(), dopamine_level=1))


def test_the_hippocampal_studies():
    table = Studies("hippocampus").errors(pair()).set_index("study")
    assert table.synapse.to_dict() == {
        "mishra2016": "ca3_ca3",
        **dict.fromkeys(("wittenberg2006", "brzosko2015_2017", "tigaret2016"), "ca3_ca1"),
        **dict.fromkeys(("wang2005", "bi_poo1998"), "culture"),
    }
    assert table.rows["wittenberg2006"] == 25 + 32 + 18
    with pytest.raises(hs.InputError, match="same measurements"):
        Studies(["sjostrom2001", "sjostrom2001_pfister"])
