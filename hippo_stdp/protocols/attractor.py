"""Hundreds of episodes, each seen once, and each held as persistent activity after its cue has ended.

The rule is never switched off, and no value of the network changes between the lessons and the tests. The controls get
the same cues and the same noise: the untrained network, and the learnt weights dealt out at random.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from brian2 import Hz, second

import hippo_stdp as hs
from hippo_stdp.analysis import persistence
from hippo_stdp.analysis.activity import window_counts
from hippo_stdp.analysis.recall import RECALLED_AUC, preference
from hippo_stdp.circuits.attractor import PLATEAU, attractor_network
from hippo_stdp.circuits.ca3 import EXCITATORY, INHIBITORY, RECURRENT
from hippo_stdp.io.patterns import check_patterns, read_patterns
from hippo_stdp.protocols.shared import attractor_figure
from hippo_stdp.protocols.shared.attractor_settings import Settings
from hippo_stdp.protocols.shared.memory import SCORES, Cells, Patterns, in_seconds, scored_trials
from hippo_stdp.protocols.shared.protocol import protocol, rewards_every, shuffled, untrained
from hippo_stdp.protocols.shared.scoring import labelled, mean_or_none
from hippo_stdp.protocols.shared.timeline import Span, Timeline

BAND_HZ = 10, 60
# Faster than this, twice a pattern's worth of cells would be needed for each spike in the estimate of the disk space.
MEAN_RATE_HZ = 3.0
SAMPLED_CELLS = 25
REMEDIES = {
    "dt": "Shorten simulation.dt, or weaken network.e_to_e",
    "runaway": "Weaken network.e_to_e, or strengthen network.i_to_e.",
    "memory": "Lower network.n_excitatory, network.inputs or patterns.count",
}


class Plan(NamedTuple):
    runs: list[hs.Run]
    patterns: Patterns
    tables: dict[str, pd.DataFrame]
    rest: Span
    mean_rate_hz: float = MEAN_RATE_HZ


class Schedule(Timeline):
    """Each method lays out one part of the experiment, and gives the rows of its table."""

    def __init__(self, setup: hs.Setup[Settings], network: hs.Network, patterns: Patterns) -> None:
        super().__init__(network)
        self.settings, self.steps, self.rng = setup.settings, setup.settings.steps, setup.random("cues")
        self.members = [np.flatnonzero(pattern) for pattern in patterns]

    def part(self, cells: Cells) -> Cells:
        return self.rng.choice(cells, self.settings.cue_size(len(cells)), replace=False)

    def reset(self, pause: bool = True) -> None:
        self.inhibit(self.settings.reset.input, self.steps("reset.duration"))
        self.wait(self.steps("reset.pause") * pause)

    def cue(self, cells: Cells) -> Span:
        return self.drive(cells, self.settings.recall.input, self.steps("recall.cue_duration"))

    def window(self, delay: str = "recall.delay") -> dict[str, int]:
        self.wait(self.steps(delay))
        start, stop = self.wait(self.steps("recall.window"))
        return {"start": start, "stop": stop}

    def recall(self, cue: Cells, delay: str = "recall.delay", reset: bool = True) -> dict[str, Any]:
        if reset:
            self.reset()
        start_s, stop_s = (step * float(self.network.dt) for step in self.cue(cue))
        return {"cue_start_s": start_s, "cue_stop_s": stop_s, **self.window(delay), "cue": np.sort(cue)}

    def lessons(self) -> Iterator[dict[str, Any]]:
        lesson = self.settings.lesson
        for pattern, cells in enumerate(self.members):
            start, stop = self.drive(cells, lesson.input, self.steps("lesson.duration"), lesson.plateaus == "given")
            self.reset(pause=False)
            yield {"pattern": pattern, "start": start, "stop": stop}

    def trials(self, order: Any) -> Iterator[dict[str, Any]]:
        for pattern in order:
            age = len(self.members) - 1 - pattern
            yield {"pattern": pattern, "age": age, **self.recall(self.part(self.members[pattern]))}

    def holds(self) -> Iterator[dict[str, Any]]:
        """One pattern is held for long, the cue of a second takes its place, and inhibition ends that."""
        for first, other in self.pairs(self.settings.tests.holds):
            held = self.recall(self.part(self.members[first]), "tests.hold")
            yield {"stage": "held", "pattern": first, **held}
            replacing = self.recall(self.part(self.members[other]), reset=False)
            yield {"stage": "replacing", "pattern": other, **replacing}
            yield {"stage": "replaced", "pattern": first, **replacing}
            self.reset(pause=False)
            yield {"stage": "ended", "pattern": other, **replacing, **self.window()}

    def novel(self) -> Iterator[dict[str, Any]]:
        for size in self.rng.choice(list(map(len, self.members)), self.settings.tests.novel):
            yield self.recall(self.part(self.rng.choice(self.settings.network.n_excitatory, size, replace=False)))

    def morphs(self) -> Iterator[dict[str, Any]]:
        """Mixed cues are given apart, and then without a gap, once from each end."""
        shares = np.linspace(0, 1, self.settings.tests.morph_levels).round(6)
        for first, other in self.pairs(self.settings.tests.morphs):
            one, two, pair = self.part(self.members[first]), self.part(self.members[other]), (first, other)
            cues = [np.union1d(one[round(x * len(one)) :], two[: round(x * len(two))]) for x in shares]
            for share, cue in zip(shares, cues, strict=True):
                yield {"kind": "apart", **_between(pair, share), **self.recall(cue, "tests.morph_delay")}
            for way in (1, -1):
                self.reset()
                for share, cue in zip(shares, cues[::way], strict=True):
                    start, stop = self.cue(cue)
                    yield {"kind": "unbroken", **_between(pair[::way], share), "start": start, "stop": stop, "cue": cue}

    def pairs(self, count: int) -> list[Cells]:
        return [self.rng.choice(len(self.members), 2, replace=False) for _ in range(count)]


def _between(pair: tuple[int, ...], share: float) -> dict[str, Any]:
    return {"first": pair[0], "second": pair[1], "share": share}


def _patterns(setup: hs.Setup[Settings], network: hs.Network) -> Patterns:
    settings, cells = setup.settings, setup.settings.network.n_excitatory
    if setup.patterns is not None:
        return check_patterns(setup.patterns, cells, "The pattern array")
    if settings.patterns.file:
        setup.patterns = read_patterns(settings.patterns.file, cells)
        return setup.patterns
    count, rng = settings.patterns.count, setup.random("patterns")
    lessons = count * (settings.lesson.duration + settings.reset.duration)
    setup.admit(network, lessons, 2 * count * cells, MEAN_RATE_HZ * cells * float(lessons))
    patterns = np.zeros((count, cells), dtype=bool)
    for pattern in patterns:
        pattern[rng.choice(cells, settings.pattern_size, replace=False)] = True
    return patterns


def _evenly_aged(settings: Settings, count: int) -> Cells:
    tested = min(count, settings.recall.count)
    return ((np.arange(tested) + 0.5) * count / tested).astype(np.int64)


def _bursting(settings: Settings) -> hs.Cell:
    """The excitatory cell, with a plateau of its own."""
    cell, lesson = settings.cells.excitatory, settings.lesson
    return cell.updated(
        equations=f"{cell.equations}\ndburst/dt = -burst/burst_tau : Hz\n{PLATEAU} = 1.0*int(burst > burst_rate) : 1",
        reset=f"{cell.reset}\nburst += 1/burst_tau",
        parameters={**cell.parameters, "burst_tau": lesson.burst_tau, "burst_rate": lesson.burst_rate},
    )


def plan(setup: hs.Setup[Settings]) -> Plan:
    settings = setup.settings
    network = attractor_network(settings, _bursting(settings) if settings.lesson.plateaus == "bursts" else None)
    patterns = _patterns(setup, network)
    line, count = Schedule(setup, network, patterns), len(patterns)
    tested = np.union1d(_evenly_aged(settings, count), np.arange(count)[::-1][: settings.recall.newest])

    rows = {"lessons": list(line.lessons())}
    # A lesson leaves more excitation behind than one reset outlasts, and here no later lesson takes over.
    taught = line.now
    line.reset(), line.reset()
    rest = line.wait(settings.steps("tests.rest"))
    rows["rehearsals"] = list(line.trials([count // 2] * settings.tests.rehearsals))
    begin = line.now
    rows["trials"] = list(line.trials(line.rng.permutation(tested)))
    rows |= {"holds": list(line.holds()), "novel": list(line.novel()), "morphs": list(line.morphs())}

    options: dict[str, Any] = {"record": [EXCITATORY], "max_rate": None}
    rewards = rewards_every(taught // count, taught, network) - settings.reset.duration
    trained = hs.Run(network, line.now * network.dt, line.stimuli(0, line.now), name="trained", rewards=rewards, **options)
    end = rows["trials"][: settings.tests.controls][-1]["stop"]
    test = trained.then((end - begin) * network.dt, line.stimuli(begin, end), at=begin * network.dt, save_weights=False)
    tables = {name: pd.DataFrame(own) for name, own in rows.items() if own}
    return Plan([trained, untrained(test), shuffled(test)], patterns, tables, rest)


def score(setup: hs.Setup[Settings], result: hs.Result) -> dict[str, Any]:
    planned: Plan = setup.plan
    (trained, *controls), tables, patterns = map(setup.output, planned.runs), planned.tables, planned.patterns
    trials = scored_trials(trained, tables["trials"], patterns)
    even = trials[trials.pattern.isin(_evenly_aged(setup.settings, len(patterns)))]
    scores = {"patterns_taught": len(patterns), "recalled": _held(even).mean(), **even[SCORES].mean()}
    if newest := setup.settings.recall.newest:
        scores["recalled_newest"] = _held(trials[trials.age < newest]).mean()
    for control in controls:
        own = scored_trials(control, tables["trials"].head(setup.settings.tests.controls), patterns)
        scores |= labelled({"recalled": _held(own).mean(), **own[SCORES].mean(), "trials": own}, control.name)
    scores |= _background(result, planned)
    for name, scored in (("rehearsals", _rehearsals), ("holds", _holds), ("novel", _novel), ("morphs", _morphs)):
        scores |= scored(trained, tables[name], patterns) if name in tables else {}
    scores["inhibitory_rate_hz"] = trained.spike_counts(INHIBITORY).mean() / result.stop_s
    scores["trials"] = trials.join(_weights_of(result, patterns[trials.pattern]))
    return scores | {"lessons": in_seconds(tables["lessons"], trained.dt_s)}


def _held(trials: pd.DataFrame) -> pd.Series:
    return (trials.auc >= RECALLED_AUC) & trials.target_rate_hz.between(*BAND_HZ)


def _counts(output: hs.Output, table: pd.DataFrame) -> Iterator[Any]:
    return window_counts(output.spikes(EXCITATORY), zip(table.start, table.stop, strict=True), output.sizes[EXCITATORY])


def _background(result: hs.Result, planned: Plan) -> dict[str, Any]:
    """Its last second would show a pattern that had become active by itself, since nothing would have ended that."""
    start_s, stop_s = (step * result.dt_s for step in planned.rest)
    if stop_s == start_s:
        return {}
    rest = result.activity(EXCITATORY, start=start_s * second, stop=stop_s * second)
    last = rest.select(start=max(start_s, stop_s - 1) * second).counts().to_numpy()
    return {
        "background_rate_hz": rest.rates().mean(),
        "background_cv": rest.isi_cv().mean(),
        "background_best_auc": persistence.best_auc(last, planned.patterns, np.arange(0)),
    }


def _rehearsals(output: hs.Output, table: pd.DataFrame, patterns: Patterns) -> dict[str, Any]:
    table = scored_trials(output, table, patterns)
    return {"rehearsed": _held(table).mean(), "rehearsals": table}


def _holds(output: hs.Output, table: pd.DataFrame, patterns: Patterns) -> dict[str, Any]:
    stages = {
        stage: scored_trials(output, own.reset_index(drop=True), patterns)
        for stage, own in table.groupby("stage", sort=False)
    }
    holds = pd.concat(stages.values()).sort_values("start_s", kind="stable")
    return {f"auc_{stage}": own.auc.mean() for stage, own in stages.items()} | {"holds": holds}


def _novel(output: hs.Output, table: pd.DataFrame, patterns: Patterns) -> dict[str, Any]:
    table = table.assign(best_auc=np.nan, rate_hz=np.nan)
    for row, fired in zip(table.itertuples(), _counts(output, table), strict=True):
        rate_hz = fired.mean() / ((row.stop - row.start) * output.dt_s)
        table.loc[row.Index, ["best_auc", "rate_hz"]] = persistence.best_auc(fired, patterns, row.cue), rate_hz
    scores = {"novel_best_auc": table.best_auc.mean(), "novel_rate_hz": table.rate_hz.mean()}
    return scores | {"novel": in_seconds(table, output.dt_s)}


def _morphs(output: hs.Output, table: pd.DataFrame, patterns: Patterns) -> dict[str, Any]:
    """Only the uncued cells that belong to one of the two patterns, and not both, count."""

    def preferred(row: Any, fired: Any) -> float:
        one, two, free = patterns[row.first], patterns[row.second], ~np.isin(np.arange(len(fired)), row.cue)
        return preference(fired, one & ~two & free, two & ~one & free)

    table = table.assign(preference=list(map(preferred, table.itertuples(), _counts(output, table))))
    apart, unbroken = (table[table.kind == kind] for kind in ("apart", "unbroken"))
    return {
        "switching": persistence.switching(apart.share, apart.preference),
        "hysteresis": persistence.hysteresis(unbroken.share, unbroken.preference),
        "morphs": in_seconds(table, output.dt_s),
    }


def _weights_of(result: hs.Result, patterns: Patterns) -> pd.DataFrame:
    """The mean weight from some of each pattern's cells onto the rest of it, and onto the cells outside it."""
    synapses, means = result.synapses(RECURRENT), []
    for pattern in patterns:
        sent = synapses.leaving(np.flatnonzero(pattern)[:SAMPLED_CELLS])
        inside = pattern[sent.post]
        means.append({"w_within": mean_or_none(sent.w[inside]), "w_outside": mean_or_none(sent.w[~inside])})
    return pd.DataFrame(means, dtype=float)


EXPERIMENT = protocol("attractor", Settings(), plan, score, attractor_figure.draw, remedies=REMEDIES)
run = EXPERIMENT.run

if __name__ == "__main__":
    EXPERIMENT.main()
