"""The change at each of a cell's inputs over minutes or hours, for given spike times and within the rule's bounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hippo_stdp.engine.given_spikes.events import Times
from hippo_stdp.engine.given_spikes.run import Solver, refuse_too_much
from hippo_stdp.engine.given_spikes.source import LOOK
from hippo_stdp.models.factors import Factors
from hippo_stdp.models.rule import Plasticity, Values


class Spikes(NamedTuple):
    """The sorted times of one trial, from zero on."""

    inputs: Sequence[Times]
    post: Times
    factors: Factors


def reported(rule: Plasticity, w: Values, variance: Values) -> Values:
    """The fractional changes for weights given as start x anything."""
    values = {name: float(value) for name, value in rule.expectation().namespace.items()}
    return rule.bench_change(w, variance, values)


def time_courses(rule: Plasticity, trials: Sequence[Spikes], looks_s: Times) -> Values:
    """The fractional changes as trial x look x input."""
    solver = Solver(rule.expectation(), inputs=len(trials[0].inputs))
    events = [solver.events(inputs, post, looks=looks_s, switches=solver.switches(own)) for inputs, post, own in trials]
    work = len(rule.bench_weights) * sum(solver.work(len(each.times), each.times[-1]) for each in events)
    refuse_too_much(work, "Use fewer trials or conditions, or a shorter wait.")
    solver.prepare(work)
    w, variance = np.zeros((2, len(rule.bench_weights), len(trials), len(looks_s), solver.inputs))
    for start, w0 in enumerate(rule.bench_weights):
        for trial, each in enumerate(events):
            seen = solver.course(each, w0, 0.0, seed=trial)[each.kinds == LOOK]
            for k in range(solver.inputs):
                w[start, trial, :, k] = seen[f"w_{k}"]
                variance[start, trial, :, k] = seen.get(f"w_variance_{k}", 0.0)
    return reported(rule, w, variance)
