import shutil

import pytest

import hippo_stdp as hs
from hippo_stdp.engine.cpp import cache
from tests.support import SMALL, assert_same_run

run = hs.protocols.autoassoc.run


@pytest.fixture
def compiles(small_result, tmp_path, monkeypatch):
    """Moves to a private copy of the cache, and lists the compiles made from then on."""
    copy = tmp_path / "cache"
    for program in cache.cache_folder().glob("*/sha256"):
        (copy / program.parent.name).mkdir(parents=True)
        for name in ("main", "sha256"):
            shutil.copy(program.parent / name, copy / program.parent.name)
    monkeypatch.setenv("HIPPO_STDP_CACHE", str(copy))
    made, compile_once = [], cache._compile
    monkeypatch.setattr(cache, "_compile", lambda *arguments: made.append(compile_once(*arguments)))
    return made


def test_no_seed_or_number_recompiles(compiles, small_result):
    numbers = {
        "rule.a_plus": 0.03,
        "rule.tau_minus": "60 ms",
        "rule.w_max": 2,
        "network.n_excitatory": 333,
        "network.connectivity": 0.13,
        "network.max_delay": "7 ms",
        "cells.excitatory": "bursting",
        "patterns.count": 4,
        "recall.cue_fraction": 0.3,
        "drive.background_rate": "1 Hz",
        "simulation.dt": "0.25 ms",
    }
    result = run(seed=9, settings=SMALL | numbers, progress=False)
    assert not compiles
    assert result.patterns.shape == (4, 333)
    assert result.weights.delay_s.max() == pytest.approx(0.007)


def test_a_damaged_program_is_rebuilt(compiles, small_result):
    for program in cache.cache_folder().glob("*/main"):
        program.write_bytes(program.read_bytes()[:5000])
    assert_same_run(run(seed=3, settings=SMALL, progress=False), small_result)
    assert len(compiles) == 1


def test_an_unusable_cache_says_what_to_set(cpp, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HIPPO_STDP_CACHE", str(tmp_path / "file"))
    with pytest.raises(hs.RunError, match="set HIPPO_STDP_CACHE"):
        run(settings=SMALL, progress=False)
