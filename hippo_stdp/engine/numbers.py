"""The values that a run gives to the Brian2 variables of its blueprint."""

import math
from typing import Any

from hippo_stdp.engine.blueprint import array_name, code_names, is_tuned, pass_steps
from hippo_stdp.engine.connections import expected_synapses
from hippo_stdp.engine.flows.interval import bout_numbers
from hippo_stdp.engine.flows.statements import INTERVAL, LEARNS
from hippo_stdp.engine.streams import stream_key
from hippo_stdp.engine.traces import PREFIX
from hippo_stdp.engine.values import cell_value
from hippo_stdp.network.delivery import REST_V, Conductance, Jump
from hippo_stdp.network.inputs import NoiseDrive, PoissonDrive
from hippo_stdp.network.population import Population
from hippo_stdp.network.projection import Projection
from hippo_stdp.network.run import Run


def numbers(run: Run, seed: int, wiring_seed: int, noise: int) -> dict[str, Any]:
    """A float or an array in SI units for each ``owner.variable``. Any other starts at zero, or is carried over."""
    network = run.changed_network
    names, values = code_names(network), dict[str, Any]()
    for name, population in network.populations.items():
        given = population.inputs | population.values.keys()
        if run.after and name not in run.checked.fresh:
            given -= {each for each in run.evolved[name] if f"{name}.{each}" not in run.changes}
        own = {array_name(population, each): cell_value(population, each, wiring_seed) for each in sorted(given)}
        own |= {"hs_key": stream_key(seed, "noise", name, noise), **_drive(population)}
        values |= {f"{names[name]}.{each}": value for each, value in own.items()}
    for name, projection in network.projections.items():
        for each, value in _reception(projection).items():
            values[f"{names[projection.post.name]}.hs_{names[name]}_{each}"] = value
        if run.after and not (_is_jump(projection) and _is_jump(run.after.changed_network.projections.get(name))):
            # Only a jump waits for the next step. Spikes that did nothing have been piling up here.
            values[f"{names[projection.post.name]}.hs_{names[name]}_inbox"] = 0
        if rule := projection.strings:
            own = {PREFIX + each: float(value) for each, value in rule.namespace.items()}
            own |= {"hs_synapse_key": stream_key(seed, "noise", name, noise), "hs_keys_per_cell": 2**12}
            own |= {"hs_draw_key": stream_key(wiring_seed, "drawn", name)} if rule.drawn else {}
            if steps := pass_steps(projection):
                own |= {INTERVAL: steps, LEARNS: float(name not in run.checked.frozen)}
                own |= bout_numbers(rule, run.dt_s, expected_synapses(projection) / projection.shape[1], steps)
            values |= {f"{names[name]}.{each}": value for each, value in own.items()}
    return values


def _is_jump(projection: Projection | None) -> bool:
    return projection is not None and isinstance(projection.deliver, Jump)


def _drive(population: Population) -> dict[str, float]:
    drive, dt_s = population.drive, population.dt_s
    if isinstance(drive, NoiseDrive):
        return {"hs_bias": float(drive.bias) * dt_s, "hs_redraw": round(float(drive.every) / dt_s)}
    if isinstance(drive, PoissonDrive):
        return {"hs_bias": float(drive.bias) * dt_s, "hs_jump": float(drive.jump)}
    return {}


def _reception(projection: Projection) -> dict[str, float]:
    """The numbers with which the target takes in a projection's spikes. The `gain` is for a stored weight of 1."""
    deliver, rule = projection.deliver, projection.strings
    size = float(projection.w_scale) if projection.weighted or not is_tuned(projection) else projection.usual_weight
    assert size is not None
    if not isinstance(deliver, Jump):
        return {"gain": size, **{f"value_{name}_": float(value) for name, value in projection.delivered_with}}
    values = {"gain": float(deliver.efficacy) / rule.w_max if rule else float(deliver.efficacy) * size}
    if isinstance(deliver, Conductance):
        decay, reversal_v = math.exp(-projection.source.dt_s / float(deliver.tau)), float(deliver.reversal)
        values = {"gain": values["gain"] * (1 - decay) / (reversal_v - REST_V), "decay": decay, "reversal": reversal_v}
    if rhythm := deliver.rhythm:
        values |= {"frequency": float(rhythm.frequency), "depth": rhythm.depth, "peak": rhythm.peak}
    if deliver.suppression:
        values["suppression"] = deliver.suppression.depth
    return values
