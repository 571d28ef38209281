"""Third factors on given spike times: predictions, their files, measurements, and what cannot give a factor."""

import json

import brian2 as b2
import numpy as np
import pandas as pd
import pytest
from brian2 import Hz, ms, second
from scipy.integrate import solve_ivp

import hippo_stdp as hs
from hippo_stdp.cli import main

# Each spike adds the level that it meets, and the second rule integrates the level.
COUNTS = hs.Rule(on_pre="w += dopamine", factors="dopamine")
INTEGRATES = hs.Rule(equations="dw/dt = (dopamine - 10*acetylcholine)*Hz : 1", factors="dopamine, acetylcholine")


def gain(x, alpha, beta):
    at, low, high = (1 / (1 + np.exp(-beta * (each - alpha))) for each in (x, 0, 1))
    return (at - low) / (high - low)


def solved(flow, w0, pre_s, plateaus_s, step, tau_et, tau_is):
    """The papers' equations, with both traces in closed form."""

    def slope(t, w):
        et = step * np.exp(-(t - pre_s[pre_s <= now]) / tau_et).sum()
        since = np.exp(-np.maximum(t - plateaus_s, 0) / tau_is)
        return flow(w, et * (since[:, 1] - since[:, 0]).sum() / (1 - np.exp(-0.3 / tau_is)))

    edges, w = np.unique([*pre_s, *plateaus_s.ravel(), 60]), w0
    for now, until in zip(edges[:-1], edges[1:], strict=True):  # noqa: RUF007
        w = solve_ivp(slope, (now, until), [w], rtol=1e-9, atol=1e-12).y[0, -1]
    return w


def milstein(w, overlap):
    return (4.68 - w) * 1.11 * gain(overlap, 0.415, 4.404) - w * 0.4249 * gain(overlap, 0.02618, 20.05)


def li(w, overlap):
    return (1 - w) * 3 * gain(overlap, 0.25, 10)


@pytest.mark.parametrize(
    ("rule", "flow", "w0", "traces"),
    [
        ("milstein2021", milstein, 1, (0.03, 1.6641, 0.437)),
        ("milstein2021", milstein, 4, (0.03, 1.6641, 0.437)),
        ("li2024", li, 0.1, (0.0526, 0.67, 0.67)),
    ],
)
def test_plateau_rules_follow_their_papers_equations(rule, flow, w0, traces):
    pre, plateaus = np.sort(np.random.default_rng(1).normal(4, 0.6, 40)), np.array([[4.3, 4.6], [9, 9.5]])
    found = hs.predict(rule, pre * second, [5] * second, w0, factors={"plateau": plateaus * second})
    assert found.w == pytest.approx(solved(flow, w0, pre, plateaus, *traces), abs=2e-5) and abs(found.dw) > 0.3


@pytest.mark.parametrize(("rule", "tau", "sd_s"), [("milstein2021", "tau_et", 0.6), ("li2024", "tau", 0.5)])
def test_the_mean_trace_of_a_place_field_peaks_at_one(rule, tau, sd_s):
    rule, times = hs.rule(rule), np.arange(-4, 4, 0.002)
    filtered = np.convolve(40 * np.exp(-((times / sd_s) ** 2) / 2), np.exp(-(times + 4) / float(getattr(rule, tau))))
    assert rule.et_step * 0.002 * filtered.max() == pytest.approx(1, abs=0.005)


def test_a_long_step_does_not_hide_its_error_behind_a_bound():
    rule = hs.Rule(equations="dw/dt = dopamine*(0.8 - w)*(1 + w**2)*Hz : 1", factors="dopamine", w_ceiling="w_max")
    assert hs.predict(
        rule, [1] * second, [], 0, factors={"dopamine": (1 * second, 20 * second, 50)}
    ).w == pytest.approx(0.8)


def test_edges_are_exact_and_the_later_interval_holds():
    rows = [(0.1 * second + 0.2 * second, 1 * second), (0.5 * second, 0.6 * second, 100)]
    assert hs.predict(COUNTS, [0.29, 0.3, 0.55, 0.6, 1] * second, [], factors={"dopamine": rows}).dw == 102
    both = {"dopamine": rows, "acetylcholine": [[-1, -0.99993]] * second}
    assert hs.predict(INTEGRATES, [2] * second, [], factors=both).dw == pytest.approx(0.6 + 10 - 7e-4, abs=1e-9)
    cut = {"start": 0.55 * second, "stop": 0.7 * second}
    assert hs.predict(INTEGRATES, [0.6] * second, [], factors=both, **cut).dw == pytest.approx(5.1)


SPIKES = {1: [1, 2, 3] * second, 2: [1.5, 2.5] * second, 3: [0.5] * second}


def test_a_factor_reaches_only_its_own_postsynaptic_units(tmp_path):
    factors = {"dopamine": {2: [[0, 2.2]] * second, "3": 10}}
    report = hs.predict([COUNTS, "ca3", "li2024"], spikes=SPIKES, factors=factors, surrogates=0)
    expected = [[np.nan, 2, 30], [0, np.nan, 20], [0, 1, np.nan]]
    np.testing.assert_array_equal(report.matrix(report.rules[0]), expected)
    assert report.matrix("li2024").isna().all(axis=None)
    notes = " ".join(report.notes)
    assert (
        "ca3 does not read dopamine" in notes and "li2024 is untested: it changes its weight only with plateau" in notes
    )
    astray = hs.predict(COUNTS, 2, 1, spikes=SPIKES, factors=factors, surrogates=0)
    assert astray.table.dw.isna().all() and "only to units that are not postsynaptic" in " ".join(astray.notes)
    report.save(tmp_path / "out")
    pd.testing.assert_frame_equal(hs.load(tmp_path / "out").tables["factors"], report.tables["factors"])


@pytest.mark.parametrize("trials", [False, True])
def test_the_control_finds_timing_against_a_factor(trials):
    starts = np.arange(60) * 5.0
    pulses, observed = (starts[:, None] + [2, 2.05]) * second, (starts[:, None] + [0, 4]) * second if trials else None
    spikes = {"locked": (starts + 2.02) * second, "early": (starts + 1) * second, "cell": (starts + 3) * second}
    options = {"spikes": spikes, "post": "cell", "intervals": observed, "factors": {"dopamine": pulses}}
    table = hs.predict(COUNTS, **options).table.set_index("pre")
    # A shift within 500 ms leaves about a tenth of the spikes in a pulse of 50 ms.
    assert table.dw.locked == 60 and 45 < table.timing.locked < 60 and table.p.locked < 1e-6
    assert table.timing.early == 0


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("factor,unit,start_s,stop_s,level\ndopamine,2,0,2.2,1.5\n", ["FILE"]),
        ("Session 3\nOnset (ms);Duration (ms);Level\n0;2200;1,5\n", ["dopamine=FILE"]),
        ("start\tend\n500\t3500\n", ["dopamine=FILE", "--factors-unit", "ms"]),
        ("", ["dopamine=1"]),
    ],
)
def test_the_command_reads_factors(text, flags, tmp_path, capsys):
    (tmp_path / "factors.csv").write_text(text)
    (tmp_path / "spikes.csv").write_text("unit,time_s\n1,1\n1,2\n1,3\n2,1.5\n")
    COUNTS.save(tmp_path / "counts.toml")
    flags = [each.replace("FILE", str(tmp_path / "factors.csv")) for each in flags]
    command = ["predict", tmp_path / "spikes.csv", "--rule", tmp_path / "counts.toml", "--pre", "1", "--post", "2"]
    assert main([*map(str, command), "--factors", *flags, "--json", "--out", str(tmp_path / "out")]) == 0
    assert json.loads(capsys.readouterr().out)["changes"][0]["dw"] == 3


@pytest.mark.parametrize(
    ("factors", "complaint"),
    [
        ({"dopamin": 1}, "Did you mean dopamine"),
        ({"dopamine": 1, "Dopamine": 1}, "Did you mean dopamine"),
        ({"dopamine": [[1, 2]]}, "with their unit"),
        ({"dopamine": [1, 2, 3] * second}, "rows of start and stop"),
        ({"dopamine": [[2, 1]] * second}, "later than start"),
        ({"dopamine": {9: 1}}, "no unit '9'"),
        (pd.DataFrame({"start_s": [1], "stop_s": [2]}), "does not say which factor"),
        ({"dopamine": pd.DataFrame({"start_s": [1], "stop_s": [2], "cell": [2]})}, "column 'cell'"),
        ({"dopamine": pd.DataFrame({"start": [1], "stop": [2]})}, "needs one unit"),
        ({"dopamine": pd.DataFrame({"start_s": [1], "stop_s": [2], "level": [None]})}, "no level"),
    ],
)
def test_mistakes_in_factors_are_refused(factors, complaint):
    with pytest.raises(hs.InputError, match=complaint):
        hs.predict(COUNTS, spikes=SPIKES, factors=factors)


def test_no_factor_is_untested_and_an_empty_one_is_zero():
    assert np.isnan(hs.predict(COUNTS, [1] * ms, []).dw)
    assert hs.predict(COUNTS, [1] * ms, [], factors={"dopamine": []}).dw == 0
    assert "Third factors of the postsynaptic cell: dopamine." in COUNTS.methods()


ROWS = """\
dt_ms,frequency_hz,repeats,DA level,DA delay (min),DA onset (ms),DA duration (s),test_rate,test_duration_s,change
10,1,20,0.5,,,,,,0.1
10,1,20,2,0.5,,10,1,60,0.1
10,1,20,1,,-50,0.1,,,0.1
10,1,20,1,,50,0.1,,,0.1
10,1,20,,,,,,,0.1
"""


def test_measurements_schedule_factors_and_test_pulses(tmp_path):
    (file := tmp_path / "rows.csv").write_text(ROWS)
    board = hs.scoreboard({"counts": hs.Rule(on_pre="w += DA", factors="DA"), "pair": "pair", "li": "li2024"}, file)
    predicted = board.tables["predictions"].groupby("rule").predicted.apply(list)
    assert predicted.counts == pytest.approx([10, 20, 20, 0, 0]) and board.untested == {("li", "rows")}
    assert any("do not read da" in note and note.endswith(": pair.") for note in board.notes)
    for old, new, complaint in (("2,0.5,,10", "2,0.5,,", "no duration"), ("1,,50", ",,50", "Give a level")):
        file.write_text(ROWS.replace(old, new))
        with pytest.raises(hs.InputError, match=complaint):
            hs.scoreboard(hs.Rule(on_pre="w += DA", factors="DA"), file)


PLAIN = pd.DataFrame({"dt_ms": [10, -10], "frequency_hz": 1, "repeats": 60, "change": [0.3, -0.2], "sem": 0.1})


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [
        ({"Test frequency (Hz)": 0.05}, ""),
        ({"test duration": 30}, ""),
        ({"significance level": ["*", "ns"], "stim_level": 50, "stim_duration_ms": 0.1}, ""),
        ({"dopamine_level": "20 uM"}, "is not a number"),
        ({"dopamine_level": 1, "dopamine_delay_minutes": 10, "dopamine_duration_minutes": 10}, "was not read"),
        ({"dopamine_level": 1, "Dopamine start (s)": 100, "Dopamine stop (s)": 200}, "was not read"),
        ({"dopamine_level": 1, "dopamin_delay_s": 1, "dopamin_duration_s": 1}, "was not read"),
        ({"dopamine_delay_s": 1, "dopamine_duration_s": 1}, "has dopamine_level"),
    ],
)
def test_columns_that_give_no_factor_stop_only_a_rule_that_reads_it(columns, complaint):
    data = hs.read_measurements(PLAIN.assign(**columns))
    assert f"{list(columns)[-1]!r}." in next(note for note in data.notes if note.startswith("Not used"))
    errors = hs.scoreboard("pair", [data, PLAIN]).table.error
    assert errors[0] == errors[1]
    if complaint:
        with pytest.raises(hs.InputError, match=complaint):
            hs.scoreboard(COUNTS, data)


def test_acetylcholine_below_zero_counts_as_none():
    for level, change in ((-0.13, 0.00291), (0.119, (0.00291 - 0.0023) / 2)):
        found = hs.predict("brzosko2017", [10] * ms, [94] * ms, factors={"acetylcholine": level})
        assert found.dw == pytest.approx(change / np.e)


def test_a_fit_finds_the_size_of_a_factors_effect():
    rows = pd.DataFrame({"dt_ms": 10, "repeats": 20, "dopamine_level": [0.5, 1, 2, 3], "sem": 0.01})
    rule = hs.Rule(on_pre="w += eta*dopamine", factors="dopamine", parameters={"eta": 0.001})
    found = hs.fit(rule, rows.assign(change=0.08 * rows.dopamine_level), effort=0.01).rule
    assert found.parameters["eta"] == pytest.approx(0.004, rel=1e-4) and found.factors == "dopamine"
    with pytest.raises(hs.InputError, match="only with dopamine, and wang2005 gives none"):
        hs.fit(rule, "wang2005")


def test_brzosko2017_explains_the_modulators_and_stdp_does_not():
    board = hs.scoreboard(["brzosko2017", "pair"], ["brzosko2015_dopamine", "brzosko2017"]).table.set_index("rule")
    assert (board.error.brzosko2017 < 2).all() and board.fitted.brzosko2017.all()
    assert (board.error.pair > 9).all() and (board.error_constant > 7).all()
    # The controls that the text of the 2017 paper gives, which the fit did not see.
    controls = {"dt_ms": [10, 10, 0, -20], "change": [0.35, 0.62, 0.6, -0.34], "sem": [0.07, 0.16, 0.17, 0.1]}
    errors = hs.scoreboard("brzosko2017", pd.DataFrame(controls).assign(frequency_hz=0.2, repeats=100)).table
    assert errors.error[0] < 2 and errors.error_constant[0] > 10


def test_drift_takes_steady_levels():
    assert hs.drift(COUNTS, 10 * Hz, 0 * Hz, factors={"dopamine": 0.5}) == pytest.approx(5, rel=0.01)
    with pytest.raises(hs.InputError, match="Give its steady level"):
        hs.drift("brzosko2017", 10 * Hz, 10 * Hz)
    assert list(hs.bcm_curve(COUNTS, post_rates="1 Hz", lags="5 ms", progress=False).table.method) == ["untested"]
    assert "only with dopamine" in hs.discriminate(COUNTS, "pair").notes[0]


def test_a_script_gives_the_factor_and_the_rule_comes_back(monkeypatch):
    monkeypatch.setitem(b2.prefs, "codegen.target", "numpy")
    source = b2.SpikeGeneratorGroup(1, [0, 0], [1, 2] * ms)
    with pytest.raises(hs.InputError, match="Add 'dopamine : 1'"):
        hs.synapses(COUNTS, source, b2.NeuronGroup(1, "", threshold="False", reset=""))
    target = b2.NeuronGroup(2, "dopamine : 1", threshold="False", reset="")
    target.dopamine, links = [0, 3], hs.synapses(COUNTS, source, target)
    links.connect()
    taken = hs.Rule.from_synapses(links, factors="dopamine")
    b2.Network(source, target, links).run(3 * ms, namespace={})
    assert list(links.w[:]) == [0, 6] and hs.predict(taken, [1, 2] * ms, [], factors={"dopamine": 3}).dw == 6
