"""The statements with which a target cell follows the signals of a `Bout`, and asks for visits while it lasts.

The cell keeps each signal's mean since it last had its synapses visited. It has them visited again when a signal has
moved away from that mean, or after `STRIDE` steps. So in any gap of a bout, the signals and traces hardly change.
"""

from brian2.parsing.sympytools import sympy_to_str

from hippo_stdp.engine.flows.form import Bout
from hippo_stdp.engine.flows.signals import unless_all_of_one

# Numbers that follow from the rule's values, and the steps that the means are taken over, which is zero between bouts.
STRIDE, NEGLIGIBLE, AVERAGED = "hs_stride", "hs_negligible", "hs_averaged"
# The share by which a trace or a signal may change between two visits.
CHANGE = 0.05
# A signal below this is zero. A trace that decayed to the denormal numbers would stop falling.
_NOTHING = 1e-100


def variables(bout: Bout) -> list[str]:
    own = [f"hs_{name}{place}" for place in range(len(bout.signals)) for name in ("signal", "floor")]
    return [*(mean.name for mean, _ in bout.signals), *own, AVERAGED, "hs_in_bout"]


def around_step(bout: Bout, step: str, turned: str) -> str:
    """The `step` of the cell's variables, and then whether its synapses need a visit, in the variable `turned`.

    A signal is negligible once it is below its floor, which is a share of its peak, and only for as long as it falls.
    If it rises or stays level, that starts a new peak. So a weak signal that lasts is not ignored for good.
    """
    before, after, moved = [], [], []
    for n, (mean, signal) in enumerate(bout.signals):
        before.append(f"hs_before{n} = +({sympy_to_str(signal)})")
        after += [
            f"hs_was{n} = abs(hs_signal{n})",
            f"hs_signal{n} = 0.5*(hs_before{n} + ({sympy_to_str(signal)}))",
            f"hs_size{n} = abs(hs_signal{n})",
            f"hs_old{n} = hs_floor{n}*(1 - int(hs_was{n} <= hs_floor{n})*int(hs_size{n} >= hs_was{n}))",
            f"hs_floor{n} = clip({NEGLIGIBLE}*clip(hs_size{n}, 0.0, 1.0) + {_NOTHING}, hs_old{n}, inf)",
            f"hs_faint{n} = 1.0*int(hs_size{n} <= hs_floor{n})",
        ]
        moved.append(f"int(abs(hs_signal{n} - {mean}) > {CHANGE / 2}*abs({mean}) + hs_floor{n})")
    in_bout = unless_all_of_one(bout.rests, [f"hs_faint{n}" for n in range(len(bout.signals))])
    due = f"int({' + '.join(moved)} + int({AVERAGED} >= {STRIDE}) > 0)"
    ending = f"hs_in_bout = {in_bout}", f"{turned} = abs(hs_in_bout - int({AVERAGED} > 0)*(1 - hs_in_bout*{due}))"
    return "\n".join(filter(None, [*before, step, *after, *ending]))


def gather(bout: Bout, turned: str) -> str:
    """Adds the step to the means, which start anew after a visit."""
    lines = [f"hs_counted = {AVERAGED}*(1 - {turned})", f"{AVERAGED} = hs_in_bout*(hs_counted + 1)"]
    lines += [
        f"{mean} = ({mean}*hs_counted + hs_signal{n})/(hs_counted + 1)" for n, (mean, _) in enumerate(bout.signals)
    ]
    return "\n".join(lines)
