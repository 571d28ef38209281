"""A search from end to end, in a small network: its checks, folder, workers and resuming, and a planted rule."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hippo_stdp as hs
from hippo_stdp.cli import main
from hippo_stdp.results import journal
from hippo_stdp.studies.discover import remote
from hippo_stdp.synapse.studies import Studies, relative_error
from tests.support import set_flags

TINY = {
    "network.n_excitatory": 120,
    "network.connectivity": 1,
    "patterns.count": 2,
    "patterns.size": 20,
    "training.sweeps": 2,
    "measures.trials": 2,
    "measures.capacity": "3",
}
PLANTED = {"a2_pre": -0.002, "a2_post": 0.003, "a3_post": 0.005}
TAU_PLUS_MS, TAU_MINUS_MS, TAU_Y_MS = 15, 30, 100
# Each study's motifs: presynaptic and postsynaptic times in ms.
MOTIFS = {
    "pairs": [([0], [lag]) for lag in (-40, -20, -10, -5, 5, 10, 20, 40)] + [([0], [5, 15])],
    "triplets": [([0], [a, b]) for a, b in ((-5, 5), (-20, 5), (-5, 20), (10, 20), (-20, -10))] + [([0, 20], [10])],
    "bursts": [([0, 20], [5, 25]), ([5, 25], [0, 20]), ([0], [10, 20, 30]), ([30], [0, 10, 20]), ([0, 10], [15])],
}


def planted_change(pre, post):
    """The sum over the spikes of 40 repeats, far apart, as a share of the starting weight of 0.5."""

    def trace(spikes, time, tau):
        return sum(np.exp((spike - time) / tau) for spike in spikes if spike < time)

    down = sum(PLANTED["a2_pre"] * trace(post, t, TAU_MINUS_MS) for t in pre)
    up = sum(
        trace(pre, t, TAU_PLUS_MS) * (PLANTED["a2_post"] + PLANTED["a3_post"] * trace(post, t, TAU_Y_MS)) for t in post
    )
    return 40 * (down + up) / 0.5


def synthetic(shuffled=False):
    rng, studies = np.random.default_rng(5), {}
    for name, motifs in MOTIFS.items():
        changes = np.array([planted_change(*each) for each in motifs]) + rng.normal(0, 0.01, len(motifs))
        pre, post = ([" ".join(map(str, times)) for times in side] for side in zip(*motifs, strict=True))
        rows = {"pre_ms": pre, "post_ms": post, "change": rng.permutation(changes) if shuffled else changes}
        studies[name] = pd.DataFrame(rows | {"frequency_hz": 0.5, "repeats": 40, "sem": 0.01})
    return studies


@pytest.mark.claim
@pytest.mark.parametrize("shuffled", [False, True], ids=["planted", "control"])
def test_a_planted_rule_is_recovered_unless_the_data_are_shuffled(cpp, shuffled):
    data = synthetic(shuffled)
    options = {"test": {"bursts": data.pop("bursts")}, "free": [*PLANTED, "tau_plus"], "settings": TINY}
    budget = {"candidates": 72, "sample": 8, "batch": 16, "points": 0, "presets": "none", "seed": 101, "seeds": [102]}
    found = hs.discover(data=data, mode=cpp, workers=2, progress=False, **options, **budget)
    best = found.front.iloc[0]
    rule = found.rules[best.rule]
    misses = [getattr(rule, name) / value - 1 for name, value in PLANTED.items()]
    misses.append(float(rule.tau_plus) * 1e3 / TAU_PLUS_MS - 1)
    # The data tell a tall, narrow window from a low, wide one only roughly.
    if shuffled:
        assert np.abs(misses).max() > 0.5 and best.test_error > 0.5
    else:
        assert np.abs(misses).max() < 0.3 and best.test_error < 0.03


@pytest.mark.long
def test_a_search_that_is_resumed_on_more_workers_is_the_same_and_its_folder_is_whole(
    cpp, tmp_path, monkeypatch, capsys
):
    command = ["discover", "pair", "--data", "mishra2016", "wang2005", "--test", "wang2005", "--json"]
    command += ["--candidates", "12", "--batch", "8", "--points", "2", "--effort", "0.05", "--seeds", "2"]
    command += ["--presets", "none", *set_flags(TINY)]
    whole, broken, append = tmp_path / "whole", tmp_path / "broken", journal.append
    assert main([*command, "--workers", "1", "--out", str(whole)]) == 0
    printed = json.loads(capsys.readouterr().out)

    def programs():
        return sorted(Path(os.environ["HIPPO_STDP_CACHE"]).glob("*/main"))

    kept, compiled = [], programs()

    def keep(file, record):
        if "question" in record:
            kept.append(record["question"])
        append(file, record)
        if len(kept) == 6 and "--resume" not in command:
            raise KeyboardInterrupt

    monkeypatch.setattr(remote.journal, "append", keep)
    command += ["--workers", "2", "--out", str(broken)]
    assert main(command) == 130
    assert main(command) == 2
    command.append("--resume")
    assert main([*command, "--seed", "2"]) == 2
    assert "was started with seed = 1, not 2" in capsys.readouterr().err
    assert main(command) == 0
    assert len(kept) == len(set(kept)) > 6

    first, second = hs.load(whole), hs.load(broken)
    assert first.summary == second.summary == printed
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(table, second.tables[name])
    assert len(first.tables["candidates"]) == 12
    assert programs() == compiled != []
    assert set(first.tables["studies"].query("part == 'searched'").study) == {"mishra2016"}
    assert first.table.memory.between(-0.2, 1).all()
    for row in first.front.itertuples():
        saved = hs.rule(whole / row.model)
        assert saved == first.rules[row.rule]
        if row.scale:
            assert relative_error(Studies("mishra2016").errors(saved, 1)) == pytest.approx(row.error)
            assert relative_error(Studies("wang2005").errors(saved, 1)) == pytest.approx(row.test_error)
    assert hs.load(whole / "rescoring").summary["seeds"] == [101, 102]
    assert main(["plot", str(whole)]) == 0
    assert main(command) == 0
    assert main(command[:-1]) == 2


def outline(capsys, *flags):
    assert main(["discover", *flags, "--dry-run", "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_study_that_is_tested_on_is_never_searched(capsys):
    usual = outline(capsys)
    assert "mishra2016" in usual["data"] and usual["test"] and not set(usual["data"]) & set(usual["test"])
    assert sorted(outline(capsys, "--test", "none")["data"]) == sorted(usual["data"] + usual["test"])
    assert outline(capsys, "--data", "culture")["test"] == []
    # One set of a study takes the whole study out.
    assert "wittenberg2006" not in outline(capsys, "--test", "wittenberg2006_brief")["data"]


def test_a_dry_run_shows_the_ranges_of_a_users_own_rule(capsys, tmp_path):
    rule = hs.Rule(
        equations="dx/dt = -x/tau : 1",
        on_pre="x += 1",
        on_post="w = clip(w + eta*x - loss, 0, w_max)",
        parameters={"tau": "20 ms", "eta": 0.01, "loss": 0.001},
    )
    rule.save(tmp_path / "mine.toml")
    flags = [str(tmp_path / "mine.toml"), "--fixed", "eta", "--bounds", "loss=0:0.01"]
    assert outline(capsys, *flags)["ranges"] == {"rule.tau (ms)": [4, 100], "rule.loss": [0, 0.01]}
    assert main(["discover", *flags, "--dry-run"]) == 0
    assert "rule.tau (ms): 4 to 100" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("milstein2021", "spikes alone"),
        ("--free tau_pluss", "Did you mean tau_plus"),
        ("--bounds soft_plus=0:2", "soft_plus"),
        ("--data wang2005 --test culture", "none is left"),
        ("--candidates 20 --sample 30", "part of the candidates"),
        ("--candidates 3", "candidates"),
        ("--seed 101", "both searched and rescored"),
        ("--presets nothing", "nothing"),
        ("--measures capacty", "capacity"),
        ("--set rule=ca3", "first argument"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(flags, message, capsys):
    assert main(["discover", *flags.split(), "--dry-run"]) == 2
    assert message in capsys.readouterr().err
