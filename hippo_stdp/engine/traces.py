"""Work out from a rule's strings how its state decays between spikes, and where that state can live."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import sympy
from brian2 import Equations, linear
from brian2.core.namespace import DEFAULT_UNITS
from brian2.parsing.sympytools import str_to_sympy, sympy_to_str
from brian2.stateupdaters.base import UnsupportedEquationsException
from brian2.utils.stringtools import get_identifiers

from hippo_stdp.errors import InputError
from hippo_stdp.models.equations.rule_code import RuleCode, StateVariable
from hippo_stdp.models.equations.strings import Statement, block, explained, statements
from hippo_stdp.models.rule import Rule
from hippo_stdp.system.cache import kept

ELAPSED = "hs_elapsed"
PREFIX = "hs_rule_"
WEIGHT = PREFIX + "w"
# sympy takes minutes over more traces that drive each other, so those are stepped instead.
MAX_COUPLED = 4
# Brian2 solves equations with sympy, which takes longer than many a prediction.
SOLVERS = ("brian2", "sympy")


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
    def sides(self) -> dict[str, Side]:
        return {"pre": self.pre, "post": self.post, "synapse": self.synapse}

    @property
    def decaying(self) -> set[str]:
        """The traces that each synapse has to store."""
        return {line.target for line in self.synapse.advance} & set(self.synapse.names)


@cache
def prefixed(code: RuleCode) -> RuleCode:
    """The rule under names that cannot clash with a cell's variables or with Python's or C++'s words."""
    return code.renamed({name: PREFIX + name for name in code.own_names})


@cache
def holding_factors(code: RuleCode) -> RuleCode:
    """`prefixed` code that keeps each third factor among its own variables, for where there is no cell to keep it."""
    held = (StateVariable(f"{name}_post", "1", None, "") for name in code.factors)
    return replace(code, variables=(*code.variables, *held))


@kept(*SOLVERS)
def traces(code: RuleCode) -> Traces | None:
    """For `prefixed` code. None unless the rule changes only at spikes, with linear decay between them."""
    if code.outside_names - {"t", "lastupdate"} or any(v.timing == "clock-driven" for v in code.variables):
        return None
    if code.after_pre or code.after_post or code.on_reward or code.sums:
        return None
    solution = _solve(code)
    if solution is None:
        return None
    pre = _determined_by(code, code.on_pre, code.on_post)
    post = _determined_by(code, code.on_post, code.on_pre, excluded=pre)
    synapse = set(code.state_names) - pre - post
    remembered = needed(code.on_post, synapse) & post
    sides = (_side(label, names, solution) for label, names in (("pre", pre), ("post", post), ("synapse", synapse)))
    return Traces(next(sides), next(sides), next(sides), tuple(sorted(remembered)))


@cache
def uncoupled_traces(code: RuleCode, weight: str) -> set[str]:
    """The variables that decay linearly by themselves and drive no other, so need updating only at spikes."""
    changing = {*code.state_names, *code.outside_names, *dict(code.sums)}
    inputs = {v.name: get_identifiers(v.derivative) & changing for v in code.variables if v.derivative}
    driving = {name for own, names in inputs.items() for name in names - {own}}
    driving |= get_identifiers(" ".join([code.w_ceiling, *dict(code.sums).values()]))
    return {
        v.name
        for v in code.variables
        if v.derivative
        and v.timing != "clock-driven"
        and v.name not in {weight, *driving}
        and inputs[v.name] <= {v.name}
        and v.name in inputs[v.name]
        and is_linear(str_to_sympy(v.derivative), str_to_sympy(v.name))
    }


def is_linear(expression: sympy.Expr, variable: sympy.Symbol) -> bool:
    # sympy cannot differentiate Brian2's own functions.
    calls = {call: sympy.Dummy() for call in expression.atoms(sympy.Function)}
    if any(call.has(variable) for call in calls):
        return False
    return bool(sympy.cancel(expression.xreplace(calls).diff(variable, 2)) == 0)


def lagging(code: RuleCode) -> RuleCode:
    """`prefixed` code with only the variables that are brought up to date at spikes, and not in every step."""
    names = code.state_names if traces(code) else uncoupled_traces(code, WEIGHT)
    return replace(code, variables=tuple(v for v in code.variables if v.derivative and v.name in names))


def decay_of(code: RuleCode, label: str) -> Side:
    """For `prefixed` code whose variables all decay linearly."""
    return _side(label, set(code.state_names), _solve(code) or {})


def catch_up(code: RuleCode) -> str:
    """Abstract code that brings one synapse's `lagging` variables from ``lastupdate`` to ``t``."""
    split, late = traces(code), lagging(code)
    sides = split.sides.values() if split else [decay_of(late, "late")]
    lines = block(line for side in sides for line in side.factors + side.advance)
    return lines and f"{ELAPSED} = t - lastupdate\n{lines}"


@kept(*SOLVERS)
def _has_coupled_traces(code: RuleCode) -> bool:
    return uncoupled_traces(code, WEIGHT) != {v.name for v in code.variables if v.derivative}


@cache
def check_decay(rule: Rule) -> None:
    """Refuse values for which the solution of coupled traces loses its digits, as it does at equal time constants."""
    code = holding_factors(prefixed(rule.code))
    split = traces(code)
    if split is None or not _has_coupled_traces(code):
        return
    values = {**DEFAULT_UNITS, **{PREFIX + name: value for name, value in rule.namespace.items()}}
    for line in (line for side in split.sides.values() for line in side.factors):
        factor = str_to_sympy(line.expression)
        symbols = sorted(factor.free_symbols, key=str)
        rounded, precise = [], []
        for elapsed_s in np.geomspace(1e-4, 1e3, 8):
            numbers = [np.float64(values.get(symbol.name, elapsed_s)) for symbol in symbols]
            with np.errstate(all="ignore"):
                rounded.append(complex(sympy.lambdify(symbols, factor)(*numbers)))
            exact = factor.subs({symbol: sympy.Float(each, 60) for symbol, each in zip(symbols, numbers, strict=True)})
            precise.append(complex(exact) if exact.is_real else np.nan)
        if not np.abs(np.subtract(rounded, precise)).max() <= 1e-8 * np.abs(precise).max():
            raise InputError(
                "The rule's coupled traces cannot be solved accurately with these values. If two time constants are "
                "meant to be equal, use one parameter for both; or else mark the equations (clock-driven)."
            )


def _decaying_terms(factor: sympy.Expr) -> sympy.Expr:
    """Multiply exponentials out. Brian2 leaves a growing one times a decaying one, which overflows in a long gap."""
    symbols = {power: sympy.Dummy() for power in sorted(factor.atoms(sympy.exp), key=str)}
    if len(symbols) < 2:
        return factor
    terms = sympy.Add.make_args(sympy.expand_mul(factor.xreplace(symbols)))
    powers = {symbol: power for power, symbol in symbols.items()}
    return sympy.Add(*(sympy.powsimp(term.xreplace(powers), combine="exp") for term in terms))


def _solve(code: RuleCode) -> dict[str, sympy.Expr] | None:
    """Each decaying variable after a time ``dt``, if that is linear in the decaying variables."""
    derivatives = {v.name: v.derivative for v in code.variables if v.derivative}
    if not derivatives:
        return {}
    forbidden = (set(code.state_names) - derivatives.keys()) | {"t", "lastupdate", WEIGHT}
    if forbidden & (derivatives.keys() | get_identifiers(" ".join(derivatives.values()))):
        return None
    groups = _coupled(derivatives)
    if max(map(len, groups)) > MAX_COUPLED:
        return None
    solved = []
    # Solved together, even independent traces take a time that doubles with each one.
    for group in groups:
        # Brian2 has no solution for a constant slope, such as that of a synapse's age.
        if not get_identifiers(derivatives[group[0]]) & derivatives.keys() and len(group) == 1:
            solved.append(f"_{group[0]} = {group[0]} + dt*({derivatives[group[0]]})")
            continue
        with explained("Brian2 cannot integrate this rule's equations"):
            try:
                equations = Equations("\n".join(f"d{name}/dt = {derivatives[name]} : 1" for name in group))
                solved += linear(equations, {}).splitlines()
            except UnsupportedEquationsException:
                return None
    lines = (line.split("=", 1) for line in solved if line.startswith("_"))
    return {target.strip()[1:]: str_to_sympy(expression.strip()) for target, expression in lines}


def _coupled(derivatives: dict[str, str]) -> list[list[str]]:
    """The variables, in groups that do not read each other."""
    groups: list[set[str]] = []
    for name, code in derivatives.items():
        linked = {name} | (get_identifiers(code) & derivatives.keys())
        groups = [*(group for group in groups if not group & linked), linked.union(*(g for g in groups if g & linked))]
    return [sorted(group) for group in groups]


def _determined_by(
    code: RuleCode, own: tuple[Statement, ...], other: tuple[Statement, ...], excluded: Iterable[str] = ()
) -> set[str]:
    """The variables whose values follow from one side's spike times alone."""
    state = set(code.state_names)
    couplings = [{v.name, *get_identifiers(v.derivative or "")} & state for v in code.variables]
    found = state - {line.target for line in other} - {WEIGHT, *code.drawn, *excluded}
    while True:
        outside = (state - found) | {"lastupdate"}
        kept = {name for name in found if not needed(own, {name}) & outside}
        kept -= {name for group in couplings if group - found for name in group}
        if kept == found:
            return found
        found = kept


def needed(lines: tuple[Statement, ...], results: set[str]) -> set[str]:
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
                target = f"hs_factor_{label}{len(factors)}"
                factors.append(Statement(target, "=", sympy_to_str(_decaying_terms(factor))))
                terms.append(target + times)
        code.append(f"hs_next_{name} = {' + '.join(terms)}")
    code += [f"{name} = hs_next_{name}" for name in decaying]
    return Side(tuple(sorted(names)), tuple(factors), statements("\n".join(code)))
