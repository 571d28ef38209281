"""Every protocol is an `hs.Experiment` in one file, as docs/architecture.md says. Nothing here is simulated."""

import ast
from pathlib import Path

import pytest

import hippo_stdp as hs
from hippo_stdp.cli import main
from hippo_stdp.engine import simulate
from hippo_stdp.protocols import PROTOCOLS
from tests.support import ROOT

FOLDER = Path(hs.protocols.__file__).parent
ENDING = '\nrun = EXPERIMENT.run\n\nif __name__ == "__main__":\n    EXPERIMENT.main()\n'
PUBLISHED = ("song2000", "vogels2011", "place_plateau", "ecker2022", "zenke2015", "litwin_kumar2014")
HIPPOCAMPAL = [name for name in PROTOCOLS if name not in PUBLISHED]


def test_the_folder_holds_only_protocols():
    assert {file.stem for file in FOLDER.glob("*.py")} == {"__init__", "classical", *PROTOCOLS}


@pytest.mark.parametrize("name", PROTOCOLS)
def test_the_module_is_the_whole_experiment(name):
    module, source = getattr(hs.protocols, name), (FOLDER / f"{name}.py").read_text(encoding="utf-8")
    assert module.__doc__
    assert (module.EXPERIMENT.name, module.EXPERIMENT.shipped) == (name, True)
    assert module.EXPERIMENT.score and module.EXPERIMENT.figure
    assert source.endswith(ENDING)
    assert (ROOT / f"protocols/{name}.toml").exists()
    # Only settings and named tuples are classes.
    for node in (each for each in ast.walk(ast.parse(source)) if isinstance(each, ast.ClassDef)):
        assert {*map(ast.unparse, node.decorator_list + node.bases)} & {"description", "NamedTuple"}, node.name


@pytest.mark.parametrize("name", HIPPOCAMPAL)
def test_the_common_flags_reach_the_run(name, tmp_path, monkeypatch):
    reached = []

    def stop(asked, runner, out, resume):
        reached.append((asked.name, asked.seeds.seed, float(asked.settings.simulation.dt), runner.mode, out, resume))
        raise hs.InputError("That is far enough.")

    monkeypatch.setattr(simulate, "launch", stop)
    flags = ["--seed", "7", "--mode", "numpy", "--set", "simulation.dt=0.25 ms", "--json", "--resume"]
    assert main(["run", name, *flags, "--out", str(tmp_path)]) == 2
    assert reached == [(name, 7, pytest.approx(0.25e-3), "numpy", tmp_path, True)]


@pytest.mark.parametrize("name", HIPPOCAMPAL)
def test_the_plan_has_a_main_run_from_time_zero_and_controls(name):
    experiment = getattr(hs.protocols, name).EXPERIMENT
    short = {"trajectory.duration": "5 s"} if hasattr(experiment.settings, "trajectory") else {}
    plan = experiment.request(changes=[{"training.laps": 1} if name == "replay" else short]).plan()
    assert plan.main[0].run.start_step == 0
    assert len(plan.jobs) > len(plan.main)


@pytest.mark.parametrize("name", ["circuit", "lesions", "overlap", "images"])
def test_a_circuit_whose_weights_start_at_zero_takes_no_earlier_network(name):
    with pytest.raises(hs.InputError, match="takes no --from"):
        getattr(hs.protocols, name).run(start_from=ROOT / "tests/data/result_v1")
