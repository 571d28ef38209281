"""Time and peak memory of the whole autoassoc command as the network, its synapses or its duration grow.

    python benchmarks/scaling.py [size] [duration] [synapses] [sparse] [rat] [--threads N] [--keep DIR]

Each run is a fresh process that calibrates, wires, simulates with both controls, scores, draws and saves.
Memory is the peak of the process tree. The build cache is warmed first, so no compile is counted.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from simulators import machine
from simulators.measure import peak_memory_bytes

RAT = Path(__file__).resolve().parents[1] / "models" / "rat_ca3.toml"
BRIEF = {
    "training.sweeps": 1,
    "training.presentation": "300 ms",
    "recall.repeats": 1,
    "recall.delay": "200 ms",
    "recall.duration": "100 ms",
    "recall.gap": "50 ms",
}
# With thousands of inputs to each cell, the default efficacies would run away.
WEAK = BRIEF | {"network.efficacy": "0.1 mV", "inhibition.efficacy": "0.1 mV"}


def settings(**values: Any) -> list[str]:
    return ["--set", *(f"{name}={value}" for name, value in values.items())]


def times_default(factor: int, **others: Any) -> list[str]:
    """More cells with as many inputs each, so that synapses and spikes grow by `factor`."""
    size = {"network.n_excitatory": 1000 * factor, "network.connectivity": 0.2 / factor, "patterns.size": 100 * factor}
    return settings(**size, **others)


CASES = {
    "size": {
        f"{factor} x": times_default(factor, **{"training.sweeps": 1, "recall.repeats": 1}) for factor in (1, 10, 100)
    },
    # Weak synapses, because the default network runs away when it is trained for this long.
    "duration": {
        f"{sweeps} sweeps": settings(**{"training.sweeps": sweeps, "network.efficacy": "1 mV"}) for sweeps in (25, 250)
    },
    "synapses": {
        f"{share:.0%} of 20,000": settings(**{"network.n_excitatory": 20_000, "network.connectivity": share}, **WEAK)
        for share in (0.1, 0.2)
    },
    "sparse": {"300,000 cells, 200 inputs": times_default(300, **BRIEF)},
    "rat": {"rat CA3": ["--model", str(RAT)]},
}


def measure(arguments: list[str], threads: int, out: Path) -> dict[str, Any]:
    command = [sys.executable, "-m", "hippo_stdp.protocols.autoassoc", "--mode", "cpp", "--threads", str(threads)]
    started = time.perf_counter()
    peak = peak_memory_bytes([*command, "--out", str(out), *arguments], out.with_name(f"{out.name}.log"))
    wall_s = time.perf_counter() - started
    result = json.loads((out / "result.json").read_text())
    synapses = result["network"]["n_synapses"]
    return {
        "synapses": synapses,
        "spikes": len(np.load(out / "spikes.npy", mmap_mode="r")),
        "wall_s": wall_s,
        "simulation_s": sum(job["simulation_s"] for job in result["timings"].values()),
        "peak_mb": peak / 1e6,
        "peak_bytes_per_synapse": peak / synapses,
        "result_mb": sum(result["files"].values()) / 1e6,
        "summary": result["summary"],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=["size", "duration", "synapses"], help=", ".join(CASES))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the results in this new folder")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - CASES.keys():
        parser.error(f"there is no case {unknown.pop()}; choose from {', '.join(CASES)}")

    report: dict[str, Any] = {"machine": machine.describe(), "threads": arguments.threads}
    with tempfile.TemporaryDirectory(prefix="scaling-") as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            measure(settings(**BRIEF), 1, Path(scratch, "warm-up"))
            for case in arguments.cases:
                report[case] = {}
                for index, (label, options) in enumerate(CASES[case].items()):
                    print(f"{case}: {label}", file=sys.stderr, flush=True)
                    report[case][label] = measure(options, arguments.threads, folder / f"{case}{index}")
        except subprocess.CalledProcessError as error:
            report["failed"] = error.output.strip().rpartition("\n")[2]
    if len(runs := list(report.get("synapses", {}).values())) == 2:
        small, large = runs
        report["bytes_per_added_synapse"] = (
            1e6 * (large["peak_mb"] - small["peak_mb"]) / (large["synapses"] - small["synapses"])
        )
    print(json.dumps(report, indent=2))
    return 1 if "failed" in report else 0


if __name__ == "__main__":
    sys.exit(main())
