"""Turn trials into medians, ranges and speed-ups, and those into a table."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from statistics import median
from typing import Any

from .agreement import compare
from .network import Network
from .trial import Trial

OURS = "hippo_stdp"
REFERENCE = "brian2"
PEERS = ("brian2", "nest", "annarchy")
SPEEDUP_KEYS = tuple(f"speedup_vs_{peer}{suffix}" for suffix in ("", "_all_threads") for peer in PEERS)

Json = dict[str, Any]


def summarise(network: Network, trials: Sequence[Trial], all_threads: int) -> Json:
    """Results for one rule. A speed-up is a ratio of median simulation times, or None if it is withheld."""
    groups: dict[tuple[str, int], list[Trial]] = {}
    for trial in trials:
        groups.setdefault((trial.simulator, trial.threads), []).append(trial)
    # Every configuration is checked against one-thread Brian2, or against the first simulator without it.
    reference = groups.get((REFERENCE, 1)) or next(iter(groups.values()), [])
    rows = {key: _row(network, group, reference) for key, group in groups.items()}

    def ratio(slow: tuple[str, int], fast: tuple[str, int]) -> float | None:
        if not all(key in rows and rows[key]["agreement"]["agrees"] for key in (slow, fast)):
            return None
        return float(rows[slow]["simulation_s"]["median"] / rows[fast]["simulation_s"]["median"])

    summary: Json = {}
    for peer in PEERS:
        summary[f"speedup_vs_{peer}"] = ratio((peer, 1), (OURS, 1))
        summary[f"speedup_vs_{peer}_all_threads"] = (
            ratio((peer, all_threads), (OURS, all_threads)) if all_threads > 1 else None
        )
    summary["thread_speedup"] = {name: ratio((name, 1), (name, threads)) for name, threads in rows if threads > 1}
    summary["agrees"] = all(row["agreement"]["agrees"] for row in rows.values())
    summary["results"] = list(rows.values())
    return summary


def _row(network: Network, trials: Sequence[Trial], reference: Sequence[Trial]) -> Json:
    runs = [trial.measurement for trial in trials]
    row: Json = {"simulator": trials[0].simulator, "threads": trials[0].threads}
    for name in asdict(runs[0]):
        if getattr(runs[0], name) is not None:
            row[name] = _spread(getattr(run, name) for run in runs)
    row["seconds_per_simulated_second"] = _spread(run.simulation_s / network.duration_s for run in runs)
    row["peak_bytes"] = _spread(trial.peak_bytes for trial in trials)
    row["peak_bytes_per_plastic_synapse"] = _spread(
        trial.peak_bytes / trial.measurement.plastic_synapses for trial in trials
    )
    agreement = compare(network, [trial.measurement for trial in reference], runs)
    row["agreement"] = {"reference": reference[0].simulator, **asdict(agreement)}
    return row


def _spread(values: Iterable[float]) -> dict[str, float]:
    ordered = sorted(values)
    return {"median": median(ordered), "min": ordered[0], "max": ordered[-1]}


COLUMNS = (
    ("build s", "build_s", ".1f"),
    ("set-up s", "setup_s", ".1f"),
    ("s per simulated s", "seconds_per_simulated_second", ".2f"),
    ("peak bytes/synapse", "peak_bytes_per_plastic_synapse", ".0f"),
)


def as_text(report: Json) -> str:
    lines = [
        f"{report['machine']['cpu']}; {report['network']['duration_s']} simulated seconds; "
        f"median (range) of {report['repeats']}",
        ", ".join(f"{name} {version}" for name, version in report["versions"].items()),
    ]
    for rule, summary in report["rules"].items():
        lines += ["", f"Rule: {rule}", *_table(summary["results"])]
        speedups = {key: summary[key] for key in SPEEDUP_KEYS}
        speedups |= {f"thread_speedup of {name}": value for name, value in summary["thread_speedup"].items()}
        lines += [f"{name}: {value:.2f}" for name, value in speedups.items() if value is not None]
        if not summary["agrees"]:
            lines.append("Speed-ups are withheld for the rows that do not agree.")
    for state in ("skipped", "failed"):
        lines += [f"{state.capitalize()} {name}: {reason}" for name, reason in report[state].items()]
    return "\n".join(lines)


def _table(rows: Sequence[Json]) -> list[str]:
    table = [["simulator", "threads", *(title for title, _, _ in COLUMNS), "rate Hz", "mean dw", "agrees"]]
    for row in rows:
        spreads = [
            f"{row[key]['median']:{form}} ({row[key]['min']:{form}}-{row[key]['max']:{form}})"
            for _, key, form in COLUMNS
        ]
        checks = [f"{row['rate_hz']['median']:.2f}", f"{row['mean_dw']['median']:+.5f}"]
        verdict = "yes" if row["agreement"]["agrees"] else "NO"
        table.append([row["simulator"], str(row["threads"]), *spreads, *checks, verdict])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in table]
    return lines + [
        f"{row['simulator']} on {row['threads']} thread(s): mean dw is converted to the common timing; "
        f"its own is {row['unconverted_dw']['median']:+.5f}"
        for row in rows
        if "unconverted_dw" in row
    ]
