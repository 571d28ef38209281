"""What a comparison will do, and how long it will take."""

from typing import Any

from hippo_stdp.analysis.curves import SCORES
from hippo_stdp.engine.limits import is_stepped, rough_time, seconds_per_second
from hippo_stdp.experiments.request import Request
from hippo_stdp.protocols.battery import EXPERIMENT as BATTERY
from hippo_stdp.settings.merging import resolve
from hippo_stdp.studies.compare import methods
from hippo_stdp.studies.compare.calibration import aims, strains
from hippo_stdp.studies.compare.plan import ComparisonPlan
from hippo_stdp.studies.sweep.execution import Execution

# Of one core, for a rule's network when no earlier run has left it built.
COMPILE_S = 25


def estimate(terms: ComparisonPlan, execution: Execution) -> dict[str, Any]:
    """The number of runs, and for each rule roughly the seconds of one core that they take, with compilation."""
    tuning_runs, seconds, stepped = terms.tries * len(terms.tuning_seeds), {}, []
    plan = terms.scoring(dict.fromkeys(terms.rules, ()), execution)
    for label, condition in zip(terms.rules, plan.conditions, strict=True):
        settings, patterns = resolve(BATTERY.settings, condition["settings"]), plan.patterns.get(condition["patterns"])
        steps = 0
        counts = len(terms.seeds), tuning_runs, len(terms.tuning_seeds)
        for count, measures in zip(counts, ({}, aims(settings), strains(settings)), strict=True):
            own = resolve(settings, {"measures": measures})
            trained, *others = Request(BATTERY, own, terms.seeds[0], patterns).plan().jobs
            steps += count * sum(run.steps for run in (trained, *others))
        compiling_s = 0 if execution.mode == "numpy" else COMPILE_S
        seconds[label] = round(compiling_s + steps * trained.dt_s * seconds_per_second(trained.network, execution.mode))
        stepped += [label] * is_stepped(trained.network)
    runs = len(terms.rules) * (tuning_runs + len(terms.seeds))
    return {"runs": runs, "core_seconds": seconds, "stepped": stepped}


def outline(terms: ComparisonPlan, execution: Execution) -> dict[str, Any]:
    """The network, the search and the measures, in the words of the methods."""
    described = terms.described(execution)
    taken = ["memory", *(name for name, score in SCORES.items() if score.curve in terms.settings.measures.names)]
    return {
        "network": " ".join([*methods.about_network(described["settings"]), *methods.about_factors(described)]),
        "search": methods.search(described) if terms.rounds else "None: each rule runs as it is given.",
        "measures": list(methods.definitions(described["settings"]["measures"], taken)),
    }


def forecast(terms: ComparisonPlan, execution: Execution) -> str:
    size = estimate(terms, execution)
    lines = [f"{size['runs']:,} runs: very roughly {rough_time(sum(size['core_seconds'].values()))} of one core."]
    lines += [
        f"{label} updates every synapse in every step, and takes {rough_time(size['core_seconds'][label])} of that."
        for label in size["stepped"]
    ]
    if size["stepped"] or execution.mode == "numpy":
        lines.append("To shorten it, use fewer measures, rounds, seeds or cells; or more workers, in mode cpp.")
    return "\n".join(lines)
