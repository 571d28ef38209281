"""Time one plastic network in hippo_stdp, plain Brian2 standalone, NEST and ANNarchy.

Every run is a fresh process with a cold build, and the simulators take turns. A speed-up is a ratio of median
simulation times; those at the top level are for the first rule. If a run fails, or its rate or mean weight
change disagrees with plain Brian2's, the speed-up is withheld and the exit status is 1.
"""

import argparse
import json
import math
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict
from importlib.util import find_spec
from itertools import product

from simulators import machine
from simulators.network import RULES, Network
from simulators.report import OURS, PEERS, REFERENCE, SPEEDUP_KEYS, as_text, summarise
from simulators.trial import Trial, run_trial

SIMULATORS = (OURS, *PEERS)
DISTRIBUTIONS = {OURS: "hippo_stdp", "brian2": "Brian2", "nest": "nest-simulator", "annarchy": "ANNarchy"}
# Peers from the optional extra, with their import names. They run the nearest-neighbour rule only.
OPTIONAL = {"nest": "nest", "annarchy": "ANNarchy"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object instead of a table")
    parser.add_argument("--quick", action="store_true", help="against plain Brian2 alone, on one thread")
    parser.add_argument(
        "--rule",
        nargs="+",
        choices=RULES,
        default=["nearest"],
        help="rules to time (default: nearest, the only one that NEST and ANNarchy run)",
    )
    parser.add_argument("--simulators", nargs="+", choices=SIMULATORS, help="run only these")
    parser.add_argument("--threads", type=int, help="threads for the all-threads runs; 1 leaves them out")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each, with seeds 1, 2, ... (default: 3)")
    parser.add_argument(
        "--duration-s",
        type=float,
        default=Network.duration_s,
        help="simulated seconds (default: %(default)s)",
    )
    arguments = parser.parse_args()
    if arguments.simulators is None:
        arguments.simulators = [OURS, REFERENCE] if arguments.quick else SIMULATORS
    if arguments.threads is None:
        arguments.threads = 1 if arguments.quick else machine.usable_cores()
    for name in ("threads", "repeats"):
        if getattr(arguments, name) < 1:
            parser.error(f"--{name} must be at least 1, not {getattr(arguments, name)}")
    if not 0.1 <= arguments.duration_s < math.inf:
        parser.error(f"--duration-s must be finite and at least 0.1, not {arguments.duration_s}")
    return arguments


def find_skipped(simulators: Sequence[str], rules: Sequence[str]) -> dict[str, str]:
    skipped = {}
    for name in simulators:
        if name in OPTIONAL and "nearest" not in rules:
            skipped[name] = "runs the rule 'nearest' only"
        elif name in OPTIONAL and find_spec(OPTIONAL[name]) is None:
            skipped[name] = 'not installed; add it with: pip install ".[peers]"'
    return skipped


def run_interleaved(
    network: Network, simulators: Sequence[str], rules: Sequence[str], all_threads: int, repeats: int
) -> tuple[list[Trial], dict[str, str]]:
    """Return the trials, and the last line of output of each configuration that failed."""
    plan = [
        (seed, rule, threads, name)
        for seed, rule, threads, name in product(range(1, repeats + 1), rules, sorted({1, all_threads}), simulators)
        if rule == "nearest" or name not in OPTIONAL
    ]
    trials: dict[str, list[Trial]] = {}
    failed: dict[str, str] = {}
    for number, (seed, rule, threads, name) in enumerate(plan, start=1):
        label = f"{name}, {rule}, {threads} thread(s)"
        if label in failed:
            continue
        print(f"[{number}/{len(plan)}] {label}, seed {seed}", file=sys.stderr, flush=True)
        try:
            trial = run_trial(name, network, rule, threads, seed)
        except subprocess.CalledProcessError as error:
            print(error.output, file=sys.stderr)
            failed[label] = f"exit status {error.returncode}: " + error.output.strip().rpartition("\n")[2]
            trials.pop(label, None)
        else:
            trials.setdefault(label, []).append(trial)
    return [trial for group in trials.values() for trial in group], failed


def main() -> int:
    arguments = parse_arguments()
    network = Network(duration_s=round(arguments.duration_s, 3))  # a whole number of drive intervals
    rules = list(dict.fromkeys(arguments.rule))
    skipped = find_skipped(arguments.simulators, rules)
    simulators = [name for name in SIMULATORS if name in arguments.simulators and name not in skipped]
    trials, failed = run_interleaved(network, simulators, rules, arguments.threads, arguments.repeats)

    summaries = {
        rule: summarise(network, [trial for trial in trials if trial.rule == rule], arguments.threads) for rule in rules
    }
    report = {
        **{key: summaries[rules[0]][key] for key in (*SPEEDUP_KEYS, "thread_speedup")},
        "agrees": all(summary["agrees"] for summary in summaries.values()),
        "rules": summaries,
        "skipped": skipped,
        "failed": failed,
        "repeats": arguments.repeats,
        "network": asdict(network),
        "versions": machine.versions(["numpy", *(DISTRIBUTIONS[name] for name in simulators)]),
        "machine": machine.describe(),
    }
    print(json.dumps(report, indent=2) if arguments.json else as_text(report))
    return 0 if trials and report["agrees"] and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
