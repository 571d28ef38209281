"""A fit's errors: over all its rows, for each data set, and for each study."""

import numpy as np
import pandas as pd

from hippo_stdp.analysis.laboratories import Laboratories, Scales
from hippo_stdp.analysis.misfit import constant_misfit, misfit
from hippo_stdp.io.measurements import DataSet, synapse_rank

# The column of predictions that each error scores. Only a fit of several studies has ``scaled``.
_SCORED = {"error": "fitted", "error_scaled": "scaled", "error_held_out": "held_out", "error_start": "start"}


def errors_of(points: pd.DataFrame) -> dict[str, float]:
    change, sem = points.change, points["sem"]
    errors = {name: misfit(points[column], change, sem) for name, column in _SCORED.items() if column in points}
    return errors | {"error_no_change": misfit(0, change, sem), "error_constant": constant_misfit(change, sem)}


def data_table(points: pd.DataFrame, tests: list[DataSet]) -> pd.DataFrame:
    tested = {each.name for each in tests}
    return pd.DataFrame(
        {"data": name, "use": "test" if name in tested else "fit", "points": len(own), **errors_of(own)}
        for name, own in points.groupby("data", sort=False)
    )


def study_table(points: pd.DataFrame, sets: list[DataSet], labs: Laboratories, scales: Scales) -> pd.DataFrame:
    """`points` are the fitted rows. A held-out constant is fitted to the other studies, as the held-out rule is."""
    weights, rows = labs.widened(points["sem"].to_numpy()) ** -2, []
    for k, name in enumerate(dict.fromkeys(each.study for each in sets)):
        own, others = points[labs.study == k], labs.study != k
        constant = np.average(points.change[others], weights=weights[others])
        synapses = dict.fromkeys(each.synapse for each in sets if each.study == name and each.synapse)
        rows.append(
            {"study": name, "synapse": ", ".join(synapses), "points": len(own)}
            | {"scale": scales.value[k], "scale_low": scales.low[k], "scale_high": scales.high[k]}
            | errors_of(own)
            | {"error_constant_held_out": misfit(constant, own.change, own["sem"])}
        )
    return pd.DataFrame(sorted(rows, key=lambda row: synapse_rank(str(row["synapse"]))))
