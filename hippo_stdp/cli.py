"""The ``hippo-stdp`` command: argument parsing and printing. Commands import what they need, so help is quick."""

import argparse
import json
import logging
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from hippo_stdp import __version__
from hippo_stdp.errors import HippoError, InputError, RunError
from hippo_stdp.protocols import PROTOCOLS

log = logging.getLogger("hippo_stdp")


def _add_common_flags(command: argparse.ArgumentParser, name: str) -> None:
    command.add_argument(
        "--mode",
        default="auto",
        metavar="M",
        help="cpp, numpy, or auto (default): cpp where there is a compiler",
    )
    command.add_argument(
        "--out", metavar="DIR", help=f"a new or empty folder (default: the next free results/{name}-001)"
    )
    command.add_argument("--json", action="store_true", help="print the summary as one JSON object")
    command.add_argument("--model", metavar="FILE", help="a TOML file of cells, rule and circuit")
    command.add_argument("--patterns", metavar="FILE", help="your own patterns: CSV of 0/1 rows, or .npy")
    command.add_argument(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME=VALUE",
        help="change a setting, as in rule.tau_plus='25 ms'; 'hippo-stdp list PROTOCOL' shows them all",
    )
    command.add_argument("--resume", action="store_true", help="finish this same command's interrupted run")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hippo-stdp",
        description="Does this plasticity rule let a hippocampal circuit store and recall memories?",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="run a protocol and save its result and figure")
    run.set_defaults(command=_run)
    run.add_argument(
        "target",
        metavar="FILE",
        help=f"an experiment file, a result folder to run again, or one of: {', '.join(PROTOCOLS)}",
    )
    _add_common_flags(run, "NAME")
    run.add_argument("--seed", type=int, metavar="N", help="decides wiring, patterns and input (default 1)")
    run.add_argument(
        "--threads",
        type=int,
        default=1,
        metavar="N",
        help="for large networks in cpp mode; the result is the same",
    )
    run.add_argument(
        "--from", dest="start_from", metavar="DIR", help="probe or train further the network of this result"
    )
    run.add_argument(
        "--export", metavar="DIR", help="write a C++ project to build and run elsewhere, instead of running"
    )

    sweep = commands.add_parser("sweep", help="run a protocol over a grid of settings and seeds")
    sweep.set_defaults(command=_sweep)
    sweep.add_argument("target", metavar="FILE", help="a TOML file with a protocol, seeds and a [grid]")
    _add_common_flags(sweep, "sweep")
    sweep.add_argument(
        "--workers", type=int, metavar="N", help="local processes (default: one per core, as memory allows)"
    )
    sweep.add_argument("--scheduler", metavar="ADDRESS", help="join this Dask scheduler instead, as in tcp://HOST:8786")

    listing = commands.add_parser("list", help="show the protocols, rules and cells, or one protocol's settings")
    listing.set_defaults(command=_list)
    listing.add_argument("protocol", nargs="?", metavar="PROTOCOL")

    plot = commands.add_parser("plot", help="draw a result's figure")
    plot.set_defaults(command=_plot)
    plot.add_argument("folder", metavar="DIR", help="the folder of a run or a sweep")
    plot.add_argument("--measure", metavar="NAME", help="what to draw of a sweep, such as target_rate_hz")
    plot.add_argument("--out", metavar="FILE", help="a new .pdf, .svg or .png file (default: the next free DIR.pdf)")
    return parser


def _run(arguments: argparse.Namespace) -> None:
    from hippo_stdp.engine.runner import Runner
    from hippo_stdp.io.settings import parse_assignments
    from hippo_stdp.protocols.export import export
    from hippo_stdp.protocols.launch import default_folder, launch
    from hippo_stdp.protocols.request import request

    asked = request(
        arguments.target,
        changes=[parse_assignments(arguments.set)],
        model=arguments.model,
        seed=arguments.seed,
        patterns=arguments.patterns,
        start_from=arguments.start_from,
    )
    if arguments.export:
        if arguments.out or arguments.resume:
            raise InputError("--export runs nothing here, so it takes neither --out nor --resume.")
        export(asked, Runner.choose(arguments.mode, progress=True), arguments.threads, arguments.export)
        done = f"Wrote {arguments.export}. Build and run it there with 'make run', then open it with hs.load."
        print(json.dumps({"export": arguments.export}) if arguments.json else done)
        return
    runner = Runner.choose(arguments.mode, arguments.threads, progress=True)
    with default_folder(asked.experiment.name, arguments.out, arguments.resume) as out:
        result = launch(asked, runner, out, arguments.resume)
    if arguments.json:
        print(json.dumps(result.summary))
        log.info("Saved in %s", out)
    else:
        print(f"{_report(result)}\n\nSaved in {out}, with figure.png")


def _report(result: Any) -> str:
    if result.protocol != "autoassoc":
        return repr(result)
    summary = result.summary
    lines = [
        f"Recall of {len(result.patterns)} patterns in {len(result.trials)} trials "
        f"(seed {result.seed}, {summary['mode']} mode)",
        "",
        f"{'network':12}{'auc':>7}{'targets':>12}{'others':>12}",
    ]
    for name, key in (("trained", ""), ("untrained", "_untrained"), ("shuffled", "_shuffled")):
        rates = "".join(f"{summary[f'{who}_rate{key}_hz']:9.2f} Hz" for who in ("target", "other"))
        lines.append(f"{name:12}{summary[f'auc{key}']:7.3f}{rates}")
    rates_hz = {kind: summary[f"{kind}_rate_hz"] for kind in ("foreground", "background", "inhibitory")}
    achieved = ", ".join(f"{kind} {rate:.3g} Hz" for kind, rate in rates_hz.items() if rate is not None)
    return "\n".join([*lines, "", "An auc of 0.5 is chance, and 1 is perfect.", f"Achieved rates: {achieved}."])


def _sweep(arguments: argparse.Namespace) -> None:
    from hippo_stdp.io.settings import parse_assignments
    from hippo_stdp.protocols.launch import default_folder
    from hippo_stdp.protocols.sweep import Venue, run_sweep
    from hippo_stdp.protocols.sweep_plan import plan_sweep

    venue = Venue.choose(arguments.mode, arguments.workers, arguments.scheduler, progress=True)
    changes = parse_assignments(arguments.set)
    plan = plan_sweep(
        arguments.target,
        venue.runner,
        model=arguments.model,
        changes=changes,
        patterns=arguments.patterns,
        pinned=changes,
    )
    with default_folder("sweep", arguments.out, arguments.resume) as out:
        result = run_sweep(plan, venue, out, arguments.resume)
    if arguments.json:
        print(json.dumps(result.summary))
        log.info("Saved in %s", out)
    else:
        print(f"{result!r}\n\nSaved in {out}, with table.csv, points.csv and figure.png")
    if result.n_failed == len(result.points):
        raise RunError(f"Every point failed. The errors are in {out / 'points.csv'}.")


def _list(arguments: argparse.Namespace) -> None:
    from hippo_stdp.io.settings import flatten
    from hippo_stdp.models.cells import CELLS
    from hippo_stdp.models.pair import PAIRINGS, WEIGHT_DEPENDENCE
    from hippo_stdp.models.presets import RULES
    from hippo_stdp.protocols import experiment_class

    if arguments.protocol:
        for name, value in flatten(experiment_class(arguments.protocol).defaults.to_dict()):
            print(f"# {name} is not set" if value is None else f"{name} = {json.dumps(value)}")
        return
    print("Protocols (hippo-stdp run NAME; hippo-stdp list NAME shows its settings)")
    for name, purpose in PROTOCOLS.items():
        print(f"  {name:12}{purpose}")
    for setting, names in (
        ("rule.model", [*RULES, "custom"]),
        ("rule.pairing", PAIRINGS),
        ("rule.weight_dependence", WEIGHT_DEPENDENCE),
        ("cells.excitatory.model, cells.inhibitory.model", [*CELLS, "custom"]),
    ):
        print(f"\n{setting}\n  {', '.join(names)}")


def _plot(arguments: argparse.Namespace) -> None:
    from hippo_stdp.api import load
    from hippo_stdp.io.folders import unused_file
    from hippo_stdp.io.sweep_result import SweepResult

    result = load(arguments.folder)
    out = arguments.out or unused_file(arguments.folder, ".pdf")
    if isinstance(result, SweepResult):
        result.save_figure(out, arguments.measure)
    elif arguments.measure:
        raise InputError(f"--measure is for sweeps, and {arguments.folder} is a single run. Leave it out.")
    else:
        result.save_figure(out)
    print(f"Saved {out}")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    handler = logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    # A batch queue's time limit arrives as SIGTERM, and should leave a checkpoint as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments.command(arguments)
    except HippoError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except MemoryError:
        print("error: Out of memory. Close other programs, or make the network smaller.", file=sys.stderr)
        return 1
    except BrokenPipeError:
        with suppress(BrokenPipeError):
            sys.stdout.close()
        return 1
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = True
    return 0
