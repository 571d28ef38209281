"""What rules that a plateau gates cost beside the other stepped rules, and how far they are from ordinary Synapses.

    python benchmarks/plateaus.py [RULE ...] [--cells N] [--seconds S] [--repeats N]

Poisson sources at 3 Hz reach as many integrate-and-fire cells with a chance of 0.1, and deliver nothing, so all rules
see the same spikes. A time is the program's CPU time, less that of a run of one step, and is the median of its repeats.
Ordinary Synapses and the error are measured on a smaller network, in which each cell has one plateau.
"""

import argparse
import resource
import statistics

import numpy as np
from brian2 import Hz, ms, mV, second

import hippo_stdp as hs

RULES = ("ca3", "izhikevich2007", "graupner2012", "clopath2010_cortex", "milstein2021", "li2024")
DT, PLATEAU = 0.5 * ms, 300 * ms
# Plateaus in each cell and second. The second rate is that of Milstein's network.
RATES_HZ = (0, 0.0075, 0.075)
SMALL, SMALL_S = 100, 6


def plan(rule: str, cells: int, seconds: float, rate_hz: float, interval: object = None) -> hs.Run:
    net, rng, chosen = hs.Network(DT), np.random.default_rng(1), hs.rule(rule)
    sources = net.poisson("sources", cells, rate=3 * Hz)
    targets = net.population("targets", cells, hs.LIF(), drive=hs.PoissonDrive(jump=1 * mV), level=600 * Hz)
    net.projection("links", sources, targets, 0.1, chosen, "rand()*0.5", deliver=None, interval=interval)
    count = round(rate_hz * cells * seconds) * bool(chosen.factor_names)
    starts = rng.uniform(0, max(seconds * second - PLATEAU, 0 * ms) / ms, count).round() * ms
    stimuli = [hs.Stimulus(targets[[k % cells]], "plateau", 1, at, at + PLATEAU) for k, at in enumerate(starts)]
    stimuli = stimuli or [hs.Stimulus(targets, name, 0) for name in chosen.factor_names]
    return hs.Run(net, seconds * second, stimuli, record=[])


def timed(run: hs.Run) -> tuple[float, hs.Result]:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    result = hs.simulate(run, seed=1, mode="cpp", threads=1, progress=False)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, result


def cost(rule: str, cells: int, seconds: float, rate_hz: float, interval: object = None) -> tuple[float, hs.Result]:
    """Nanoseconds for each synapse and simulated second."""
    # The first of these may have to compile.
    start = min(timed(plan(rule, cells, float(DT), 0, interval))[0] for _ in range(2))
    whole, result = timed(plan(rule, cells, seconds, rate_hz, interval))
    return 1e9 * (whole - start) / (0.1 * cells**2 * seconds), result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rules", nargs="*", default=RULES, metavar="RULE")
    parser.add_argument("--cells", type=int, default=4000)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--repeats", type=int, default=1)
    arguments = parser.parse_args()
    gated = [rule for rule in arguments.rules if hs.rule(rule).factor_names]
    times = {(rule, rate): list[float]() for rule in arguments.rules for rate in (RATES_HZ if rule in gated else [0])}
    for rule, rate in [*times] * arguments.repeats:
        times[rule, rate].append(cost(rule, arguments.cells, arguments.seconds, rate)[0])
    print(f"{'rule':22}{'plateaus/s':>12}{'ns/synapse/s':>14}")
    for (rule, rate), each in times.items():
        print(f"{rule:22}{rate:12g}{statistics.median(each):14.0f}")
    for rule in gated:
        slow, stepped = cost(rule, SMALL, SMALL_S, 1 / SMALL_S, DT)
        expected = stepped.pathway_weights("links")
        found = timed(plan(rule, SMALL, SMALL_S, 1 / SMALL_S))[1].pathway_weights("links")
        error = (found.w - expected.w).abs().max() / (expected.w - expected.w0).abs().max()
        print(f"{rule:22}{'ordinary':>12}{slow:14.0f}   largest error: {error:.4%} of the largest change")


if __name__ == "__main__":
    main()
