"""Threads, export and resume give the same run for protocols that follow a path, or are a chain of phases."""

import os
import subprocess

import pytest

import hippo_stdp as hs
from hippo_stdp.cli import main
from hippo_stdp.engine.cpp import process
from tests.support import set_flags

CASES = {
    "head_direction": {"trajectory.duration": "4 s", "hold.cues": 1, "hold.duration": "200 ms", "network.size": 120},
    "compensation": {"compensation.points": 2, "patterns.count": 2, "training.sweeps": 2, "recall.repeats": 1},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_threads_resume_and_export(cpp, tmp_path, monkeypatch, name):
    command = ["run", name, *set_flags(CASES[name])]
    threaded = [*command, "--threads", str(min(2, os.cpu_count())), "--out", str(tmp_path / "resumed"), "--resume"]
    assert main([*command, "--out", str(tmp_path / "plain")]) == 0

    def interrupted_once_in_each_job(job, program, report, *, checkpoints, **options):
        def interrupt(step):
            raise KeyboardInterrupt

        fresh = checkpoints and job.name not in stopped
        stopped.extend([job.name] * fresh)
        run(job, program, interrupt if fresh else report, checkpoints=checkpoints, **options)

    run, stopped = process.run, []
    monkeypatch.setattr(process, "run", interrupted_once_in_each_job)
    while (status := main(threaded)) == 130:
        pass
    assert status == 0
    assert len(stopped) > 1

    assert main([*command, "--export", str(tmp_path / "exported")]) == 0
    subprocess.run(["make", "run"], cwd=tmp_path / "exported", check=True, capture_output=True)
    plain = hs.load(tmp_path / "plain")
    assert len(plain.spikes)
    for other in (hs.load(tmp_path / "resumed"), hs.load(tmp_path / "exported")):
        assert other.summary == plain.summary
        for file in plain.metadata["files"]:
            assert (other.folder / file).read_bytes() == (plain.folder / file).read_bytes(), file
