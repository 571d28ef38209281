"""The protocol of Bittner et al. 2017, and third factors in the other protocols."""

import numpy as np
import pandas as pd
import pytest

import hippo_stdp as hs
from hippo_stdp.synapse.bench.plateaus import fitted_kernel

COUNTS = hs.Rule(on_pre="w += 0.001*dopamine", factors="dopamine")


def test_a_plateau_rule_has_a_window_of_seconds_and_the_controls_have_none(tmp_path):
    report = hs.bench("plateau_pairing", ["milstein2021_slices", "li2024", "pfister2006_hippocampus"])
    verdicts = report.effects.groupby("rule").reproduced.apply(list)
    assert verdicts.milstein2021_slices[:4] == ["yes"] * 4
    assert verdicts.li2024[:4] == ["yes", "yes", "no", "yes"]
    assert verdicts.pfister2006_hippocampus[:3] == ["no"] * 3
    assert (report.changes.change[report.changes.pairing == "no plateau"].abs() < 1e-9).all()
    kernels = report.tables["kernels"].set_index("rule")
    assert kernels.tau_before_s.li2024 == pytest.approx(kernels.tau_after_s.li2024, rel=0.05)
    assert kernels.loc["pfister2006_hippocampus"].isna().all()
    report.save(tmp_path / "out")
    assert repr(hs.load(tmp_path / "out")) == repr(report)


def test_the_lag_runs_from_the_train_to_the_plateau():
    reads_trace = hs.Rule(
        equations="dx/dt = -x/second : 1\ndw/dt = x*plateau*Hz : 1", on_pre="x += 0.01", factors="plateau"
    )
    changes = hs.bench("plateau_pairing", reads_trace, lags="-1, 2 s", pairings=1).changes.change
    overlap = 0.01 * np.exp(np.arange(-4.5, 5) * 0.05).sum() * (np.exp(-1.85) - np.exp(-2.15))
    assert list(changes) == pytest.approx([0, overlap, 0], rel=1e-5)


def test_the_fit_recovers_two_exponentials():
    lags = np.arange(-4, 4.5, 0.5)
    rows = pd.DataFrame(
        {"pairing": "plateau", "lag_s": lags, "change": 2 * np.exp(np.minimum(lags / 0.5, -lags / 1.5))}
    )
    assert fitted_kernel(rows, 0.05) == pytest.approx((3, 1.5, 0.5), rel=1e-4)


@pytest.mark.parametrize(
    ("name", "settings", "pulses"),
    [
        ("window", {"lags": "10 ms"}, [60]),
        ("depotentiation", {"slow_pulses": 10, "post.firing": "silent"}, [100, 110, 10]),
        ("cooperativity", {"fibres": "2", "bursts": 2}, [10]),
    ],
)
def test_other_protocols_take_a_factor(name, settings, pulses):
    given = hs.bench(name, COUNTS, **settings, **{"factors.dopamine": 2}).changes.change
    assert list(given) == pytest.approx(0.002 * np.array(pulses))


def test_a_factor_can_come_later_or_not_at_all():
    integrates = hs.Rule(equations="dw/dt = dopamine/(100*second) : 1", factors="dopamine")
    later = {"dopamine": {"level": 2, "delay": "1 min", "duration": "5 s"}}
    assert hs.bench("window", integrates, lags="10 ms", factors=later).changes.change[0] == pytest.approx(0.1)
    without = hs.bench("window", COUNTS, lags="10 ms")
    assert without.changes.remark[0] == "untested" and "factors.dopamine=1" in " ".join(without.notes)
    with pytest.raises(hs.InputError, match="Did you mean dopamine"):
        hs.bench("window", COUNTS, factors={"dopamin": 1})
