"""Work out from a rule's strings how its state decays between spikes, and where that state can live."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import sympy
from brian2 import Equations, linear
from brian2.parsing.sympytools import str_to_sympy, sympy_to_str
from brian2.stateupdaters.base import UnsupportedEquationsException
from brian2.utils.stringtools import get_identifiers

from hippo_stdp.models.rule import RuleCode
from hippo_stdp.models.strings import Statement, statements

ELAPSED = "hs_elapsed"
PREFIX = "hs_rule_"
WEIGHT = PREFIX + "w"


@dataclass(frozen=True)
class Side:
    """Variables that share one home, and the exact solution of their equations between spikes.

    `factors` depend only on the parameters and the time `ELAPSED`, so they can be tabulated;
    `advance` applies them to the variables.
    """

    names: tuple[str, ...]
    factors: tuple[Statement, ...]
    advance: tuple[Statement, ...]


@dataclass(frozen=True)
class Traces:
    """A spike-driven rule's state, split by which cell's spikes determine it.

    `remembered` are the variables of `post` that a postsynaptic spike must keep for its replay.
    """

    pre: Side
    post: Side
    synapse: Side
    remembered: tuple[str, ...]

    @property
    def decaying(self) -> set[str]:
        """The traces that each synapse has to store."""
        return {line.target for line in self.synapse.advance} & set(self.synapse.names)


@cache
def prefixed(code: RuleCode) -> RuleCode:
    """The rule under names that cannot clash with a cell's variables or with Python's or C++'s words."""
    return code.renamed({name: PREFIX + name for name in code.own_names})


@cache
def traces(code: RuleCode) -> Traces | None:
    """For `prefixed` code. None unless the rule changes only at spikes, with linear decay between them."""
    if code.outside_names - {"t", "lastupdate"} or any(v.timing == "clock-driven" for v in code.variables):
        return None
    solution = _solve(code)
    if solution is None:
        return None
    pre = _determined_by(code, code.on_pre, code.on_post)
    post = _determined_by(code, code.on_post, code.on_pre, excluded=pre)
    synapse = set(code.state_names) - pre - post
    remembered = _needed(code.on_post, synapse) & post
    sides = (_side(label, names, solution) for label, names in (("pre", pre), ("post", post), ("synapse", synapse)))
    return Traces(next(sides), next(sides), next(sides), tuple(sorted(remembered)))


def _solve(code: RuleCode) -> dict[str, sympy.Expr] | None:
    """Each decaying variable after a time ``dt``, if that is linear in the decaying variables."""
    derivatives = {v.name: v.derivative for v in code.variables if v.derivative}
    if not derivatives:
        return {}
    forbidden = (set(code.state_names) - derivatives.keys()) | {"t", "lastupdate", WEIGHT}
    if forbidden & (derivatives.keys() | get_identifiers(" ".join(derivatives.values()))):
        return None
    try:
        solved = linear(Equations("\n".join(f"d{n}/dt = {rhs} : 1" for n, rhs in derivatives.items())), {})
    except UnsupportedEquationsException:
        return None
    lines = (line.split("=", 1) for line in solved.splitlines() if line.startswith("_"))
    return {target.strip()[1:]: str_to_sympy(expression.strip()) for target, expression in lines}


def _determined_by(
    code: RuleCode, own: tuple[Statement, ...], other: tuple[Statement, ...], excluded: Iterable[str] = ()
) -> set[str]:
    """The variables whose values follow from one side's spike times alone."""
    state = set(code.state_names)
    couplings = [{v.name, *get_identifiers(v.derivative or "")} & state for v in code.variables]
    found = state - {line.target for line in other} - {WEIGHT, *excluded}
    while True:
        outside = (state - found) | {"lastupdate"}
        kept = {name for name in found if not _needed(own, {name}) & outside}
        kept -= {name for group in couplings if group - found for name in group}
        if kept == found:
            return found
        found = kept


def _needed(lines: tuple[Statement, ...], results: set[str]) -> set[str]:
    """The names whose values before `lines` bear on `results` after them."""
    needed = set(results)
    for line in reversed(lines):
        if line.target in needed:
            needed = (needed - {line.target}) | line.reads
    return needed


def _side(label: str, names: set[str], solution: dict[str, sympy.Expr]) -> Side:
    decaying = sorted(names & solution.keys())
    symbols = {name: str_to_sympy(name) for name in decaying}
    factors: list[Statement] = []
    code = []
    for name in decaying:
        value = solution[name].subs(str_to_sympy("dt"), str_to_sympy(ELAPSED))
        parts = [(value.diff(symbol), f"*{other}") for other, symbol in symbols.items()]
        parts.append((value.subs(dict.fromkeys(symbols.values(), 0)), ""))
        terms = []
        for factor, times in parts:
            if factor != 0:
                factors.append(Statement(f"hs_factor_{label}{len(factors)}", "=", sympy_to_str(factor)))
                terms.append(factors[-1].target + times)
        code.append(f"hs_next_{name} = {' + '.join(terms)}")
    code += [f"{name} = hs_next_{name}" for name in decaying]
    return Side(tuple(sorted(names)), tuple(factors), statements("\n".join(code)))
