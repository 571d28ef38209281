"""The parts of a search that need no network: its space, scale, optimiser, pruning and statistics."""

import math

import numpy as np
import pandas as pd
import pytest

import hippo_stdp as hs
from hippo_stdp.io.measurements import data_sets
from hippo_stdp.studies.discover import scoring
from hippo_stdp.studies.discover.family import Family, scaled
from hippo_stdp.studies.discover.rescoring import errors_by_study, spread_along
from hippo_stdp.studies.discover.search import Candidate, Search, front_of, needed, undominated
from hippo_stdp.studies.discover.statistics import statistics
from hippo_stdp.synapse.studies import Studies, relative_error

SHARES = ("soft_plus", "soft_minus", "saturation", "w_reference")
LAGS_MS = np.array([5, 10, 20, 40])


def family(rule="broad", free=None, fixed=(), bounds=None, **values):
    return Family.checked(rule, hs.rule(rule, **values), free, fixed, bounds, data_sets("wang2005"))


def pairs(changes):
    return pd.DataFrame({"dt_ms": LAGS_MS, "frequency_hz": 1, "repeats": 60, "change": changes, "sem": 0.05})


def made_up(score, questions):
    """Memory is x, and the error is x too where the other three shares are 0.3. So the true front is error = memory."""

    def error(values):
        x, *others = values.values()
        return x + sum((each - 0.3) ** 2 for each in others)

    def memory(values, scale, needed):
        x = values["soft_plus"]
        return {"stages": [x] if needed and x < needed[0] else [x, x], "stopped": bool(needed) and x < needed[0]}

    if score == "errors":
        return [{"fits": [(error(values), 1.0) for values in each["candidates"]]} for each in questions]
    return [memory(**each) for each in questions]


def searched(candidates, sample, seed=1, ask=made_up):
    search = Search(family(free=SHARES), ask, seed)
    search.run(candidates, sample, 16)
    return search.tried


def test_the_optimiser_finds_a_known_front_that_a_sample_of_the_same_size_misses():
    def gaps(tried):
        return [tried[place].error - tried[place].memory for place in front_of(tried)]

    bred, sampled = searched(100, 20), searched(100, 100)
    assert len(bred) == len(sampled) == 100
    assert np.median(gaps(bred)) < np.median(gaps(sampled)) / 2
    assert np.ptp([bred[place].memory for place in front_of(bred)]) > 0.9


def test_a_seed_decides_the_search_and_a_shorter_one_is_its_start():
    whole, part, other = ([each.values for each in searched(*terms)] for terms in ((50, 8), (40, 8), (50, 8, 2)))
    assert whole[:40] == part
    assert whole[0] != other[0]


def test_only_the_rules_after_the_sample_are_pruned():
    asked = []

    def ask(score, questions):
        asked.extend(questions if score == "memory" else ())
        return made_up(score, questions)

    searched(32, 16, ask=ask)
    assert [bool(each["needed"]) for each in asked] == [False] * 16 + [True] * 16


@pytest.mark.parametrize(("error", "expected"), [(0.1, []), (0.5, [0.6, 0.55]), (0.9, [0.8, 0.9]), (math.nan, [])])
def test_a_stage_is_hopeless_below_all_that_went_on_to_reach_the_front(error, expected):
    runs = {0.2: (0.0,), 0.4: (0.9, 0.55, 0.5), 0.8: (0.95, 0.9, 0.85), 1.2: (0.8, 0.92, 0.84), 1.3: (0.6, 0.7, 0.6)}
    finished = [Candidate(None, {}, own, 1, memory=stages[-1], stages=stages) for own, stages in runs.items()]
    assert needed(error, finished) == expected


def test_a_rule_that_was_stopped_is_on_no_front_and_gets_the_memory_that_usually_follows():
    def ask(score, questions):
        if score == "errors":
            return [{"fits": [(0.5, 1.0)] * len(each["candidates"])} for each in questions]
        if questions[0]["needed"]:
            return [{"stages": [0.25], "stopped": True}] * len(questions)
        return [{"stages": [k / 15, k / 30]} for k in range(16)]

    tried = searched(20, 16, ask=ask)
    assert front_of(tried) == [15]
    assert [each.memory for each in tried[16:]] == pytest.approx([0.125] * 4)
    assert front_of([tried[0], tried[16]]) == [0]


@pytest.mark.parametrize(("needed", "stages"), [([], 3), ([0.8, 0.5], 3), ([0.8, 0.6], 2), ([0.9, 0.1], 1)])
def test_a_worker_runs_no_stage_after_a_hopeless_one(monkeypatch, needed, stages):
    ran = []

    def screen(*_):
        for memory in (0.8, 0.5, 0.4):
            ran.append(memory)
            yield {"memory": memory}

    monkeypatch.setattr(scoring, "screen", screen)
    answer = scoring.Scorer(family(), None, None, 1, "cpp").memory({}, 1, needed)
    assert answer["stages"] == ran == [0.8, 0.5, 0.4][:stages]
    assert answer["stopped"] == (stages < 3)


def test_a_sample_that_all_fails_ends_the_search_with_the_reason():
    def ask(score, questions):
        return made_up(score, questions) if score == "errors" else [{"problem": "No drive."}] * len(questions)

    with pytest.raises(hs.RunError, match=r"No rule of the sample.*No drive"):
        searched(32, 16, ask=ask)


def test_the_front_leaves_out_the_beaten_the_tied_and_the_unscored():
    errors = [0.5, 0.2, 0.5, 0.9, 0.2, math.nan, 0.1, 0.7]
    memories = [0.6, 0.3, 0.4, 0.6, 0.3, 1.0, math.nan, 0.8]
    assert undominated(errors, memories) == [1, 0, 7]
    assert undominated([], []) == []


def test_rescored_points_hold_both_ends_and_avoid_a_crowd():
    line = [0, 0.01, 0.02, 0.5, 0.98, 1]
    assert [spread_along(line, line, count) for count in (0, 1, 3)] == [[], [5], [0, 3, 5]]
    assert spread_along([0.3], [0.7], 6) == [0]


def test_rules_that_differ_only_in_size_are_one_point():
    members = family("pair", bounds={"a_plus": (0, 0.1), "a_minus": (0, 0.1)})
    point = np.array([0.3, 0.2, 0.5, 0.6])
    before, after = members.values(point), members.values(members.canonical(point))
    assert after["a_plus"] == pytest.approx(0.1)
    assert after["a_minus"] / 0.1 == pytest.approx(before["a_minus"] / before["a_plus"], rel=2e-3)
    assert after["tau_plus"] == before["tau_plus"]
    # With one amplitude fixed, the other's size is a ratio, and so matters.
    assert family("pair", fixed="a_plus").canonical(point[1:]).tolist() == point[1:].tolist()


def test_the_broad_family_takes_bounds_and_holds_every_triplet_preset():
    members = family(bounds={"tau_plus": ("10 ms", "20 ms")}, fixed="a_hetero")
    low, high = (members.values(np.full(14, end)) for end in (0.0, 1.0))
    assert (low["tau_plus"], high["tau_plus"]) == (0.01, 0.02)
    assert "a_hetero" not in low
    for name in ("pfister2006_hippocampus", "pfister2006_cortex", "pfister2006_cortex_nearest"):
        assert all(low[tau] <= float(getattr(hs.rule(name), tau)) <= high[tau] for tau in ("tau_x", "tau_y"))


def test_the_scale_of_a_rule_with_soft_bounds_is_that_of_its_amplitudes():
    # Each of 60 pairs closes the share 0.02*exp(-lag/20 ms) of the gap to w_max, which starts as large as the weight.
    studies = Studies(pairs(1 - (1 - 0.02 * np.exp(-LAGS_MS / 20)) ** 60))
    for a2_post in (1e-4, 0.5):
        rule = hs.BroadSTDP(a2_pre=0, a2_post=a2_post, soft_plus=1)
        assert scaled(rule, scoring.fitted_scale(rule, studies)).a2_post == pytest.approx(0.02, rel=0.02)


def test_a_users_own_rule_is_scaled_by_a_gain():
    rule = hs.Rule(
        equations="dx/dt = -x/tau : 1",
        on_pre="x += 1",
        on_post="w = clip(w + eta*x, 0, w_max)",
        parameters={"tau": "20 ms", "eta": 0.001},
    )
    studies = Studies(pairs(60 * 0.004 * np.exp(-LAGS_MS / 20)))
    assert scoring.fitted_scale(rule, studies) == pytest.approx(4, rel=1e-3)
    assert relative_error(studies.errors(scaled(rule, 4), 1)) < 1e-6


def test_a_rule_of_the_wrong_sign_is_no_better_than_no_change():
    scorer = scoring.Scorer(family(), Studies(pairs(0.3 * np.exp(-LAGS_MS / 20))), None, 1, "cpp")
    wrong, right = scorer.errors([{"a2_post": -0.004}, {"a2_post": 0.004}])["fits"]
    assert wrong == (1, 0)
    assert right[0] < 1e-4


def test_the_test_has_no_say_in_a_presets_scale():
    window = 60 * 0.002 * np.exp(-LAGS_MS / 62.5)
    table = errors_by_study("", hs.rule("mishra2016"), None, Studies(pairs(2 * window)), Studies(pairs(4 * window)))
    # Half of each change is missed.
    assert relative_error(table[table.part == "test"]) == pytest.approx(0.25, rel=1e-3)


def test_statistics_keep_the_sample_apart_and_agree_with_closed_forms():
    sample = {"round": 0, "error": [0.5, 0.6, 0.7, 1.0, 1.1, 1.2], "memory": [0.8, 0.9, 0.2, 0.6, 0.1, 0.0]}
    bred = {"round": 1, "error": [0.1, 0.2, math.nan], "memory": [0.95, math.nan, 0.9]}
    table = statistics(pd.concat(map(pd.DataFrame, (sample, bred)))).set_index(["population", "statistic"])
    # Two pairs of neighbours are swapped, so the squared differences of rank add up to 4.
    assert table.value["sample"].tolist() == pytest.approx([1 - 6 * 4 / (6 * 35), 2 / 3, 1 / 3])
    assert table.value["all"].tolist() == pytest.approx([1 - 6 * 4 / (7 * 48), 3 / 4, 1 / 3])
    z = 1.959964
    wilson = (2 + z**2 / 2 + np.array([-z, z]) * math.sqrt(2 / 3 + z**2 / 4)) / (3 + z**2)
    assert table.loc[("sample", "memory_if_fit"), ["ci_low", "ci_high"]].tolist() == pytest.approx(wilson)


def test_statistics_of_rules_that_are_all_alike_are_empty():
    table = statistics(pd.DataFrame({"round": 0, "error": np.linspace(1, 2, 9), "memory": 0.0}))
    assert table.value.isna().tolist() == [True, True, False] * 2
