"""A comparison as a paragraph for a methods section."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from hippo_stdp.analysis import tuning
from hippo_stdp.analysis.curves import CURVES, SCORES
from hippo_stdp.protocols.measures.settings import Settings
from hippo_stdp.settings.display import counted
from hippo_stdp.settings.merging import resolve
from hippo_stdp.studies.compare.calibration import MARGIN, aims


def _taught(settings: Mapping[str, Any]) -> str:
    """The patterns of the usual training."""
    patterns = settings["patterns"]
    if patterns["file"]:
        return "the supplied patterns"
    return f"{counted(patterns['count'], patterns['kind'] + ' pattern')} of {patterns['size']} cells"


def methods(terms: Mapping[str, Any], rules: pd.DataFrame, scores: Iterable[str], baselines: list[str]) -> str:
    """`terms` is a report's settings."""
    sentences = [
        *about_network(terms["settings"]),
        *about_factors(terms),
        *_calibration(terms, rules),
        *definitions(terms["settings"]["measures"], scores),
        _about_the_fit(terms),
        f"Scores are means over the seeds {_listed(terms['seeds'])}, with 95% t intervals. A seed gave every rule "
        "the same wiring, patterns, cues and noise, so differences were paired; "
        f"they were {'corrected (Bonferroni)' if 'method' in terms else 'not corrected'} for their number.",
        f"A test in which firing ran away (cells above {terms['settings']['simulation']['max_rate']}) scored as the "
        "worst outcome, as did every test of a seed that ran away in training. Rates and timings then have no mean.",
    ]
    if baselines:
        sentences.append(f"The baselines {_listed(baselines)} had the same wiring, patterns and cues, without noise.")
    sentences.append("The networks were run with hippo_stdp and Brian2 (Stimberg et al. 2019, eLife 8:e47314).")
    return " ".join(sentences)


def about_factors(terms: Mapping[str, Any]) -> Iterator[str]:
    """What became of the third factors that some rules read."""
    for factor, labels in terms.get("factors", {}).items():
        if factor == "plateau":
            yield f"Under {_listed(labels)}, the taught cells had a plateau throughout each presentation."
        elif factor == "dopamine" and "method" in terms:
            yield f"Under {_listed(labels)}, every cell had dopamine throughout each presentation."
        else:
            yield f"The protocol gives no {factor}, so it was zero under {_listed(labels)}."


def _listed(items: Iterable[Any]) -> str:
    return ", ".join(map(str, items))


def about_network(settings: Mapping[str, Any]) -> Iterator[str]:
    network, drive, training, recall = (settings[name] for name in ("network", "drive", "training", "recall"))
    cells = {kind: cell["model"] for kind, cell in settings["cells"].items()}
    yield (
        f"Each rule governed the recurrent synapses of {network['n_excitatory']:,} excitatory cells "
        f"({cells['excitatory']} model), connected with probability {network['connectivity']:g} by "
        f"{settings['synapses']['kind']} synapses with delays of {network['min_delay']} to {network['max_delay']}. "
        f"Inhibitory cells ({cells['inhibitory']} model), {100 * network['inhibitory_fraction']:g}% of all, gave "
        f"{settings['inhibition']['kind']} inhibition. The time step was {settings['simulation']['dt']}."
    )
    start = "their ideal values" if training["start"] == "ideal" else f"{network['w0']:g} of their maximum"
    yield (
        f"Weights started at {start}. The network was taught {_taught(settings)}, each "
        f"{counted(training['sweeps'], 'time')} for {training['presentation']}, by driving its cells at "
        f"{drive['foreground_rate']} against a background of {drive['background_rate']}."
    )
    if share := training.get("suppression"):
        yield f"During a presentation, recurrent transmission was lowered by {100 * share:g}%."
    yield (
        f"Recall was tested, with plasticity on, by driving {100 * recall['cue_fraction']:g}% of a pattern's cells for "
        f"{recall['duration']}. Its score, auc, is the area under the ROC curve with which spike counts tell the "
        "pattern's undriven cells from the cells outside it; 0.5 is chance."
    )


def _calibration(terms: Mapping[str, Any], rules: pd.DataFrame) -> Iterator[str]:
    if not terms["rounds"]:
        efficacy = terms["settings"]["network"]["efficacy"]
        yield f"The rules ({_listed(rules.rule)}) were not calibrated, and ran at a synaptic efficacy of {efficacy}."
        return
    chosen = "; ".join(f"{row.rule}, {row.gain:.4g} and {row.efficacy_mv:.4g} mV" for row in rules.itertuples())
    if "method" in terms:
        yield f"{search(terms)} The geometric means of the gain and the efficacy were: {chosen}."
    else:
        yield (
            "For each rule, a gain on every weight change and the synaptic efficacy were calibrated for that auc "
            f"alone, by a grid search of {counted(terms['rounds'], 'round')} on the seeds "
            f"{_listed(terms['tuning_seeds'])}. They were: {chosen}."
        )


def search(terms: Mapping[str, Any]) -> str:
    aimed = aims(resolve(Settings(), terms["settings"]))
    levels = [f"{name} at {aimed[name]}" for name in aimed if name not in ("run", "controls")]
    return (
        "For each rule, a gain on every weight change and the synaptic efficacy were calibrated separately on each of "
        f"the seeds {_listed(terms['tuning_seeds'])}. The search started from the rule's own rate of learning, so that "
        f"its scale did not matter, and tried {terms['rounds'] * tuning.TRIES_PER_ROUND} candidates by the simplex "
        f"method. Its aim was the mean auc of {_listed(['the usual recall', *levels])}; a runaway ranked last. The "
        f"efficacy was then lowered, if need be, until the hardest tests did not run away at {MARGIN:g} times it. The "
        "seeds that were scored on took these calibrations in turn."
    )


def definitions(measures: Mapping[str, Any], scores: Iterable[str]) -> Iterator[str]:
    for name in scores:
        if name == "memory":
            yield "The score memory is 2*auc - 1, for the mean auc of the usual recall and the measures of memory."
        if score := SCORES.get(name):
            # The other curves' settings are no lists of levels.
            listed = score.curve not in ("time_course", "morph", "hysteresis")
            levels = f" ({CURVES[score.curve].x.removesuffix(' (s)')}: {measures[score.curve]})" if listed else ""
            yield f"The score {name} is {score.meaning}{levels}."
        if name == "capacity" and measures.get("capacity_trials"):
            yield f"At each load, the share recalled was that of up to {measures['capacity_trials']} tested patterns."


def _about_the_fit(terms: Mapping[str, Any]) -> str:
    if "method" not in terms:
        return (
            "The score synapse_error is the median, over ten published data sets, of the uncalibrated rule's mean "
            "squared error, in standard errors, over that of predicting no change."
        )
    return (
        "The score synapse_error is the mean, over the package's hippocampal studies, of the rule's mean squared error "
        "over that of predicting no change. Each study was predicted at the scale that fitted the others best."
    )
