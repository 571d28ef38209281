"""The autoassoc protocol as an ordinary Brian2 standalone script, which is built afresh for each point.

    python benchmarks/plain_autoassoc.py POINT.json

It imports nothing from hippo_stdp. The file, which benchmarks/sweep.py writes, holds the numbers in SI units.
The trained network and both controls are phases of one run, so a point costs one build and not three.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import brian2 as b2
import numpy as np
from brian2 import ms, mV, second, volt
from scipy.stats import mannwhitneyu

PHASES = ("auc", "auc_untrained", "auc_shuffled")
SLOT_S, PRESENTATION_SLOTS, DELAY_SLOTS, TRIAL_SLOTS = 0.5, 2, 2, 2
CELL = """
    dv/dt = (0.04*v**2/mV + 5*v + 140*mV - u + I)/ms : volt
    du/dt = a*(0.2*v - u)/ms : volt
    I : volt
"""


def schedule(point: dict[str, Any], rng: np.random.Generator) -> tuple[Any, ...]:
    """Which cells are driven in each half second, the slots where the phases begin, and the recall trials."""
    members = np.arange(point["count"] * point["size"]).reshape(point["count"], -1)
    lessons = np.concatenate([rng.permutation(members) for _ in range(point["sweeps"])])
    recalled = np.concatenate([rng.permutation(members) for _ in range(point["repeats"])])
    trials = [
        (DELAY_SLOTS + TRIAL_SLOTS * k, cells, rng.choice(cells, len(cells) // 2, replace=False))
        for k, cells in enumerate(recalled)
    ]
    starts = PRESENTATION_SLOTS * len(lessons) + (DELAY_SLOTS + TRIAL_SLOTS * len(trials)) * np.arange(len(PHASES) + 1)
    driven = np.zeros((starts[-1], point["n_excitatory"]), dtype=bool)
    for k, cells in enumerate(lessons):
        driven[PRESENTATION_SLOTS * k : PRESENTATION_SLOTS * (k + 1), cells] = True
    for start in starts[:-1]:
        for slot, _, cue in trials:
            driven[start + slot, cue] = True
    return driven, starts, trials


def cells(size: int, a: float, d: Any, level: Any) -> b2.NeuronGroup:
    group = b2.NeuronGroup(
        size, CELL, threshold="v >= 30*mV", reset="v = -65*mV; u += d", method="euler", namespace={"a": a, "d": d}
    )
    group.v, group.u = -65 * mV, -13 * mV
    group.run_regularly(f"I = {level}*rand()", dt=1 * ms)
    return group


def connect(synapses: b2.Synapses, connectivity: float, rng: np.random.Generator, *, recurrent: bool) -> Any:
    chosen = rng.random((len(synapses.source), len(synapses.target))) < connectivity
    if recurrent:
        np.fill_diagonal(chosen, False)
    pre, post = np.nonzero(chosen)
    synapses.connect(i=pre, j=post)
    synapses.delay = rng.integers(2, 10, len(chosen), endpoint=True)[pre] * 0.5 * ms
    return len(pre)


def run(point: dict[str, Any], folder: str) -> dict[str, float]:
    b2.set_device("cpp_standalone", directory=folder)
    # The benchmark runs one point on each core.
    b2.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j1"]
    b2.defaultclock.dt = 0.5 * ms
    b2.seed(point["seed"])
    rng, levels = np.random.default_rng(point["seed"]), point["levels"]
    driven, starts, trials = schedule(point, rng)

    excitatory = cells(point["n_excitatory"], 0.02, 8 * mV, "level(t, i)")
    inhibitory = cells(point["n_inhibitory"], 0.1, 2 * mV, "inhibitory_level")
    inhibition = b2.Synapses(inhibitory, excitatory, on_pre="v_post -= inhibitory_efficacy")
    connect(inhibition, point["connectivity"], rng, recurrent=False)
    recurrent = b2.Synapses(
        excitatory,
        excitatory,
        """
        w : 1
        learnt : 1
        partner : integer (constant)
        dx/dt = -x/tau_plus : 1 (event-driven)
        dy/dt = -y/tau_minus : 1 (event-driven)
        """,
        on_pre="v_post += efficacy*w; w = clip(w - a_minus*y, 0, 1); x = 1",
        on_post="w = clip(w + a_plus*x, 0, 1); y = 1",
    )
    # Coincident spikes depress.
    recurrent.post.order = -2
    recurrent.partner = rng.permutation(connect(recurrent, point["connectivity"], rng, recurrent=True))
    recurrent.w = point["w0"]
    recurrent.variables.add_reference("dealt", recurrent, "learnt", index="partner")
    trained, untrained, shuffled = (f"int(abs(t - {start * SLOT_S}*second) < ms)" for start in starts[:-1])
    recurrent.run_regularly(f"learnt += {trained}*w", dt=1 * second, order=0)
    recurrent.run_regularly(f"w += {untrained}*(w0 - w) + {shuffled}*(dealt - w)", dt=1 * second, order=1)
    spikes = b2.SpikeMonitor(excitatory)

    level = np.where(driven, levels["foreground"], levels["background"]) * volt
    namespace = {
        "level": b2.TimedArray(level, dt=SLOT_S * second),
        "inhibitory_level": levels["inhibitory"] * volt,
        **{name: point[name] * volt for name in ("efficacy", "inhibitory_efficacy")},
        **{name: point[name] * second for name in ("tau_plus", "tau_minus")},
        **{name: point[name] for name in ("a_plus", "a_minus", "w0")},
    }
    network = b2.Network(excitatory, inhibitory, inhibition, recurrent, spikes)
    network.run(len(driven) * SLOT_S * second, namespace=namespace)

    counts = np.zeros(driven.shape, dtype=int)
    np.add.at(counts, ((spikes.t_[:] / SLOT_S + 1e-6).astype(int), spikes.i[:]), 1)
    scores = {
        name: float(np.mean([auc(counts[start + slot], pattern, cue) for slot, pattern, cue in trials]))
        for name, start in zip(PHASES, starts, strict=False)
    }
    return scores | {"simulation_s": b2.device._last_run_time}


def auc(counts: np.ndarray, pattern: np.ndarray, cue: np.ndarray) -> float:
    targets, others = counts[np.setdiff1d(pattern, cue)], np.delete(counts, pattern)
    return mannwhitneyu(targets, others).statistic / (len(targets) * len(others))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("point", type=Path, metavar="POINT.json")
    file = parser.parse_args().point
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        found = run(json.loads(file.read_text()), scratch)
    print(json.dumps(found | {"total_s": time.perf_counter() - began}))


if __name__ == "__main__":
    main()
