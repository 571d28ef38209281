"""Run an experiment to a result folder, and pick an interrupted one up again."""

import logging
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hippo_stdp.engine import limits
from hippo_stdp.engine.runner import Runner
from hippo_stdp.errors import InputError, RunError, UnstableError
from hippo_stdp.io.folders import PARTIAL, free_folder, publish, writing
from hippo_stdp.io.result import FIGURE, METADATA, Result
from hippo_stdp.io.settings import flatten
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.protocols.base.experiment import Experiment
from hippo_stdp.protocols.running.request import Request, request, with_later_settings
from hippo_stdp.protocols.running.workspace import PLAN, Workspace, identity

log = logging.getLogger(__name__)


def run_function(kind: type[Experiment[Any]]) -> Callable[..., Result]:
    """The ``run()`` of a protocol's module."""

    def run(
        rule: Plasticity | None = None,
        seed: int | None = None,
        mode: str = "auto",
        *,
        settings: Mapping[str, Any] | None = None,
        model: str | Path | None = None,
        patterns: Any = None,
        start_from: Result | str | Path | None = None,
        out: str | Path | None = None,
        resume: bool = False,
        threads: int = 1,
        progress: bool = True,
    ) -> Result:
        """Run the protocol.

        Later sources win: the defaults, the `model` file, `rule`, then `settings`, which takes the names
        of ``--set`` (``{"patterns.count": 5}``). `patterns` is an array or a file. `start_from` is a result
        whose trained network is probed or trained further. With `out` the result goes straight to that
        folder, and `resume` can finish an interrupted run; otherwise it is temporary until it is saved.
        """
        changes = [{} if rule is None else {"rule": rule}, {} if settings is None else settings]
        asked = request(kind.name, changes=changes, model=model, seed=seed, patterns=patterns, start_from=start_from)
        return launch(asked, Runner.choose(mode, threads, progress), out, resume)

    return run


def check_size(asked: Request, runner: Runner, folder: Path | None, *, runs_here: bool = True) -> None:
    """Settle the patterns, and refuse a run that is too large for this machine or for `folder`'s disk."""
    experiment = asked.experiment
    circuit = experiment.circuit
    if runs_here:
        limits.check_memory(circuit, runner, experiment.pattern_bytes)
    if folder:
        spikes = experiment.mean_rate_hz * circuit.populations[0].size * experiment.steps * experiment.dt_s
        limits.check_length(experiment.steps, experiment.dt_s)
        limits.check_disk(circuit, spikes, folder)
    experiment.choose_patterns(asked.patterns)
    limits.check_length(experiment.steps, experiment.dt_s)


def launch(asked: Request, runner: Runner, out: str | Path | None = None, resume: bool = False) -> Result:
    if out is None:
        if resume:
            raise InputError("resume needs out, the folder that the interrupted run was given.")
        check_size(asked, runner, Path(tempfile.gettempdir()))
        return _run_in_temporary_folder(asked, runner)
    if resume and (Path(out) / METADATA).exists():
        finished = Result(out)
        check_size(asked, runner, None, runs_here=False)
        _require_same(finished.metadata, asked, runner, finished.folder)
        log.info("%s is already complete.", out)
        return finished
    path = free_folder(out)
    work = path.with_name(path.name + PARTIAL)
    check_size(asked, runner, None if (work / PLAN).exists() else path)
    with writing(path), claimed(work, resume):
        if (work / PLAN).exists():
            workspace = Workspace.open(work)
            _require_same(workspace.plan, asked, runner, work)
            log.info("Resuming from %s.", work)
        else:
            workspace = Workspace.prepare(work, asked, runner, runner.mode)
        runner.run(workspace.jobs, checkpoints=True)
        log.info("Scoring and drawing.")
        folder = work / "result"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        workspace.write_result(folder)
        Result(folder).save_figure(folder / FIGURE)
        publish(folder, path)
    return Result(path)


def _run_in_temporary_folder(asked: Request, runner: Runner) -> Result:
    kept = tempfile.mkdtemp(prefix="hippo_stdp_")
    owner = _Temporary(kept)
    with writing(Path(kept)), tempfile.TemporaryDirectory(prefix="hippo_stdp_") as work:
        workspace = Workspace.prepare(Path(work), asked, runner, runner.mode)
        runner.run(workspace.jobs)
        workspace.write_result(Path(kept))
    return Result(kept, keep_alive=owner)


class _Temporary:
    """Deletes a folder when the last result that reads from it is gone."""

    def __init__(self, folder: str) -> None:
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)


@contextmanager
def claimed(work: Path, resume: bool) -> Iterator[None]:
    """Sole use of a work folder, which is kept afterwards only if there is something in it to resume."""
    if work.exists() and any(work.iterdir()) and not (work / "lock").exists():
        raise InputError(f"{work} is in the way, and is not an unfinished run. Move it, or name another folder.")
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / "lock.held")
    (work / "lock").touch()
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another run is writing to {work.with_suffix('')}. Wait for it, or name another folder."
        ) from None
    resumed = (work / PLAN).exists()
    keep = True
    try:
        if resumed and not resume:
            raise InputError(f"{work} holds an unfinished run. Add --resume to finish it, or delete it to start again.")
        yield
        keep = False
    except UnstableError:
        keep = False
        raise
    except (KeyboardInterrupt, RunError, OSError):
        if (work / PLAN).exists():
            log.warning("The work so far is in %s. Repeat the command with --resume to finish it.", work)
        raise
    finally:
        if not (keep and (work / PLAN).exists()):
            shutil.rmtree(work, ignore_errors=True)
        lock.release()


def _require_same(stored: Mapping[str, Any], asked: Request, runner: Runner, folder: Path) -> None:
    wanted = identity(asked, runner.mode)
    if stored.get("protocol") == wanted["protocol"]:
        stored = {**stored, "settings": with_later_settings(stored["protocol"], stored["settings"])}
    before = dict(flatten({name: stored.get(name) for name in wanted}))
    for name, value in flatten(wanted):
        if before.get(name) != value:
            raise InputError(
                f"{folder} was started with {name.removeprefix('settings.')} = {before.get(name)}, not {value}. "
                "Resume with the same options, or name a new folder."
            )
