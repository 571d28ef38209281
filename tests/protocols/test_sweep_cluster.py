"""Sweeps as users run them: real processes, which are really killed."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
from distributed import Client

import hippo_stdp as hs
from hippo_stdp.cli import main
from hippo_stdp.engine.cpp.cache import compiler
from hippo_stdp.io import journal
from hippo_stdp.protocols.sweep import cluster as sweep_cluster
from hippo_stdp.protocols.sweep import dispatch as sweep_dispatch
from tests.support import QUICK_BUILD

pytestmark = pytest.mark.skipif(compiler() is None, reason="needs a C++ compiler")
TINY = {"network.n_excitatory": 60, "patterns.count": 2, "patterns.size": 15, "training.sweeps": 2}
SWEEP = [sys.executable, "-m", "hippo_stdp", "sweep", "s.toml", "--out", "out", "--json"]


def write_sweep(folder, seeds, grid):
    lines = ['protocol = "autoassoc"', f"seeds = {seeds}", *(f"{name} = {value}" for name, value in TINY.items())]
    (folder / "s.toml").write_text("\n".join([*lines, "[grid]", grid]))


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kept(folder):
    return journal.read(folder / "out.partial/journal.jsonl")


@pytest.fixture
def start():
    """Starts a process in a folder, with its output in files there, and ends it after the test."""
    started = []

    def start(command, folder, **environment):
        folder.mkdir(exist_ok=True)
        with open(folder / "stdout", "w") as out, open(folder / "stderr", "w") as err:
            options = {"env": os.environ | environment, "stdout": out, "stderr": err, "start_new_session": True}
            started.append(subprocess.Popen(command, cwd=folder, **options))
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def scheduler(start, tmp_path):
    command = [sys.executable, "-m", "dask", "scheduler", "--host", "127.0.0.1", "--port", "0", "--no-dashboard"]
    process = start([*command, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", "a"], tmp_path / "scheduler")
    file = tmp_path / "scheduler/a"
    wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
    return process, json.loads(file.read_text())["address"]


def start_worker(start, address, home, threads):
    """A worker with its own working, home, temporary and cache folders, whose compiler logs each call."""
    home.mkdir(exist_ok=True)
    (home / "cxx").write_text(f'#!/bin/sh\necho "$@" >> {home}/calls\nexec {os.environ.get("CXX") or "c++"} "$@"\n')
    (home / "cxx").chmod(0o755)
    command = [sys.executable, "-m", "dask", "worker", address, "--nthreads", str(threads), "--no-nanny"]
    command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    folders = {"HOME": home, "TMPDIR": home, "HIPPO_STDP_CACHE": home / "cache", "CXX": home / "cxx"}
    return start(command, home, CXXFLAGS=QUICK_BUILD, **{name: str(path) for name, path in folders.items()})


def test_two_workers_that_share_no_folder_finish_a_sweep_though_one_is_killed(start, scheduler, tmp_path):
    _, address = scheduler
    client = tmp_path / "client"
    client.mkdir()
    write_sweep(client, [3, 4, 5, 6, 7, 8, 9, 10], "rule.a_plus = [0.02, 0.04, 0.06]")
    patterns = np.arange(60) % 4 == np.arange(3)[:, None]
    np.savetxt(client / "p.csv", patterns, fmt="%d", delimiter=",")
    (client / "m.toml").write_text('rule.tau_plus = "31 ms"')
    sweep = start([*SWEEP, "--scheduler", address, "--patterns", "p.csv", "--model", "m.toml"], client)
    wait_for(lambda: "no workers yet" in (client / "stderr").read_text())
    for name in ("s.toml", "p.csv", "m.toml"):
        (client / name).unlink()

    homes = [tmp_path / "one", tmp_path / "two"]
    workers = [start_worker(start, address, home, threads) for threads, home in enumerate(homes, 1)]
    wait_for(lambda: kept(client) and all(list(home.glob("cache/*/main")) for home in homes))
    os.killpg(workers[0].pid, signal.SIGKILL)
    assert len(kept(client)) < 22
    assert sweep.wait(180) == 0

    result = hs.load(client / "out")
    assert json.loads((client / "stdout").read_text()) == result.summary
    assert (len(result.points), result.n_failed) == (24, 0)
    for home in homes:
        assert (home / "calls").read_text().count("program.cpp") == 1
    settings = TINY | {"rule.a_plus": 0.06, "rule.tau_plus": "31 ms"}
    alone = hs.protocols.autoassoc.run(seed=10, settings=settings, patterns=patterns, progress=False).summary
    del alone["protocol"]
    assert result.points.iloc[-1][list(alone)].to_dict() == alone

    with Client(address, set_as_default=False) as own:
        again = hs.sweep(grid={"rule.k": [1]}, seeds=[10], settings=settings, patterns=patterns, scheduler=own)
        assert own.status == "running"
    assert again.points.w_within[0] == alone["w_within"]


def test_a_worker_without_the_package_stops_the_sweep_with_advice(start, scheduler, tmp_path, capsys):
    _, address = scheduler
    (tmp_path / "bare").mkdir()
    # python -m looks in the working folder first, so this hides the real package.
    (tmp_path / "bare/hippo_stdp.py").touch()
    start_worker(start, address, tmp_path / "bare", 1)
    write_sweep(tmp_path, 1, "rule.k = [1]")
    assert main(["sweep", str(tmp_path / "s.toml"), "--scheduler", address, "--out", str(tmp_path / "out")]) == 1
    assert "Install hippo_stdp" in capsys.readouterr().err


def test_losing_the_scheduler_is_an_error_and_not_failed_points(start, scheduler, tmp_path):
    process, address = scheduler
    write_sweep(tmp_path, 2, "rule.k = [1]")
    sweep = start([*SWEEP, "--scheduler", address], tmp_path)
    wait_for(lambda: "Sweeping" in (tmp_path / "stderr").read_text())
    process.kill()
    assert sweep.wait(180) == 1
    errors = (tmp_path / "stderr").read_text()
    assert "connection to the scheduler was lost" in errors
    assert "Traceback" not in errors
    assert not (tmp_path / "out").exists()


def test_a_scheduler_that_does_not_answer_is_reported(monkeypatch):
    monkeypatch.setattr(sweep_cluster, "CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(hs.RunError, match="No Dask scheduler answered"):
            hs.sweep(grid={"rule.k": [1]}, scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")


@pytest.mark.slow
def test_a_local_sweep_outlives_its_worker_and_resumes_after_being_killed(start, tmp_path):
    write_sweep(tmp_path, 8, "rule.a_plus = [0.02, 0.04]")
    sweep = psutil.Process(start([*SWEEP, "--workers", "1"], tmp_path).pid)
    wait_for(lambda: kept(tmp_path))
    (worker,) = sweep.children()
    listening = [each for process in (sweep, worker) for each in process.net_connections() if each.status == "LISTEN"]
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
    worker.kill()
    count = len(kept(tmp_path))
    wait_for(lambda: len(kept(tmp_path)) > count + 2)
    family = sweep.children(recursive=True)
    sweep.kill()
    wait_for(lambda: not any(map(alive, family)))
    before = kept(tmp_path)
    assert len(before) < 16

    with pytest.raises(hs.InputError, match="--resume"):
        hs.load(tmp_path / "out")
    with pytest.raises(hs.InputError, match="--resume"):
        hs.sweep(tmp_path / "s.toml", out=tmp_path / "out")
    with pytest.raises(hs.InputError, match=r"started with rule.k = 2.0, not 3.0"):
        hs.sweep(tmp_path / "s.toml", settings={"rule.k": 3}, out=tmp_path / "out", resume=True)

    assert start([*SWEEP, "--resume"], tmp_path).wait(180) == 0
    result = hs.sweep(tmp_path / "s.toml", out=tmp_path / "out", resume=True)
    assert result.points[["rule.a_plus", "seed"]].to_numpy().tolist() == [
        [a_plus, seed] for a_plus in (0.02, 0.04) for seed in range(1, 9)
    ]
    assert result.n_failed == 0
    # A point that ran again would have another duration.
    assert all(record in result.metadata["points"] for record in before)
    assert not (tmp_path / "out.partial").exists()


def test_a_script_without_a_main_guard_gets_paired_seeds_and_a_row_for_each_failure(start, tmp_path):
    (tmp_path / "script.py").write_text(f"""
import hippo_stdp as hs
print("started")
levels = [
    {{"label": "usual"}},
    {{"label": "twin", "simulation.max_rate": "90 Hz"}},
    {{"label": "wild", "network.efficacy": "100 mV", "network.w0": 0, "rule.a_plus": 1}},
]
hs.sweep("autoassoc", {{"kind": levels}}, seeds=2, settings={TINY}, workers=1, progress=False).save("out")
""")
    assert start([sys.executable, "script.py"], tmp_path).wait(180) == 0
    assert (tmp_path / "stdout").read_text() == "started\n"
    assert (tmp_path / "stderr").read_text() == ""
    result = hs.load(tmp_path / "out")
    usual, twin, _ = result.points.w_within.to_numpy().reshape(3, 2).tolist()
    assert usual == twin
    assert usual[0] != usual[1]
    assert result.points.error.fillna("").str.startswith("RunawayError: ").tolist() == [False] * 4 + [True] * 2
    assert result.table.query("measure == 'auc'").n_failed.tolist() == [0, 0, 2]


def test_a_point_that_the_machine_fails_is_tried_again_before_it_becomes_a_row(monkeypatch, tmp_path):
    def unreliable(task):
        with open(tmp_path / str(task["seed"]), "a") as tries:
            tries.write("x")
            if tries.tell() <= task["seed"]:
                raise OSError("disk full")
        return {"summary": {"auc": 1.0}, "mode": "cpp", "error": None}

    monkeypatch.setattr(sweep_dispatch, "_entry", lambda: unreliable)
    result = hs.sweep(grid={"rule.k": [1]}, seeds=[0, 2, 3], workers=1, progress=False)
    assert result.points.error.fillna("").tolist() == ["", "", "OSError: disk full"]
    assert [(tmp_path / seed).read_text() for seed in "023"] == ["x", "xxx", "xxx"]


@pytest.mark.slow
def test_a_point_that_kills_workers_is_a_row_and_its_neighbours_finish(monkeypatch):
    def deadly(task):
        if task["seed"] == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        return {"summary": {"auc": 1.0}, "mode": "cpp", "error": None}

    monkeypatch.setattr(sweep_dispatch, "_entry", lambda: deadly)
    result = hs.sweep(grid={"rule.k": [1]}, seeds=3, workers=1, progress=False)
    assert result.points.error.notna().tolist() == [True, False, False]
    assert "Every worker that ran this point died" in result.points.error[0]
