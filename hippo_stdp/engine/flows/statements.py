"""The abstract code of a rule in the form of `form`. Both modes run these same statements.

Besides the rule's own names they read `NOW` and `LAST`, the steps of this visit and of the one before, ``hs_sender``
and ``j``, which tell synapses apart, `INTERVAL`, and their `numbers`, such as `LEARNS`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

import sympy
from brian2 import Equations
from brian2.parsing.sympytools import str_to_sympy, sympy_to_str
from brian2.utils.stringtools import get_identifiers, word_substitute

from hippo_stdp.engine.flows import bouts
from hippo_stdp.engine.flows.form import Bout, Flow, Form, slope_of
from hippo_stdp.engine.flows.homes import POST_EVENTS
from hippo_stdp.engine.integration import integrate
from hippo_stdp.engine.streams import with_counters
from hippo_stdp.engine.traces import ELAPSED, WEIGHT, Side, decay_of
from hippo_stdp.models.equations.rule_code import StateVariable
from hippo_stdp.models.equations.strings import Statement, block

NOW, LAST, INTERVAL, LEARNS = "hs_now", "hs_last", "hs_interval", "hs_learns"
SENT, TURNED, OPEN = "hs_sent", "hs_turned", "hs_open"
# The random streams that each event may use.
_STREAMS = 512


@dataclass(frozen=True)
class Statements:
    """`pre`, `post` and `own` are the variables of each home, with those that the integration adds.

    A visit to a synapse applies `pre_decay`, and runs `opening`, `while_open`, `advance` and one of the `handlers`.
    `while_open` changes nothing unless `opening` has set `OPEN`, and `advance` reads the factors of `own_decay`. Only
    the events in `visiting` need a visit; ``on_pass`` is the pass. In each step a target cell runs `cell_step`, has its
    synapses visited if that set `TURNED`, and runs `cell_gather`. `since_pass` are factors, as those of the decays are,
    for the time since the last pass. `of_sums` are worked out whenever the sums are. `send` is all that is left of
    a presynaptic spike's visit that changes nothing.
    """

    pre: tuple[str, ...]
    post: tuple[str, ...]
    own: tuple[str, ...]
    pre_decay: Side
    own_decay: Side
    since_pass: tuple[Statement, ...]
    opening: str
    while_open: str
    advance: str
    handlers: dict[str, str]
    visiting: frozenset[str]
    cell_step: str
    cell_gather: str
    of_sums: tuple[Statement, ...]
    send: str
    numbers: tuple[str, ...]

    @property
    def is_random(self) -> bool:
        return "hs_sender" in get_identifiers(
            "\n".join([self.opening, self.while_open, self.advance, *self.handlers.values()])
        )


def _text(expression: sympy.Expr) -> str:
    """With small powers multiplied out, since a call of pow keeps C++ from working on several synapses at once."""
    products = {
        power: sympy.Symbol(f"({'*'.join([f'({_text(power.base)})'] * int(power.exp))})")
        for power in expression.atoms(sympy.Pow)
        if power.exp.is_Integer and 2 < power.exp <= 8
    }
    return f"({sympy_to_str(expression.xreplace(products))})"


def _held(lines: str) -> str:
    """The lines, after which a frozen weight is put back."""
    return f"hs_held = +{WEIGHT}\n{lines}\nhs_kept = {LEARNS}*{WEIGHT} + (1 - {LEARNS})*hs_held\n{WEIGHT} = +hs_kept"


class _Advance:
    """Writes the statements that carry the flows over a gap.

    Each is advanced by the exact solution of its equation as it is linearised in its own variable, with the other
    variables held. That is exact for a linear equation, and stable for any gap.
    """

    def __init__(self, found: Form) -> None:
        self.form, self.numbers, self.streams = found, count(), count(1)
        self.of_sums: dict[sympy.Expr, sympy.Symbol] = {}
        self.spare = ""

    def _for_each_cell(self, expression: sympy.Expr) -> sympy.Expr:
        """With a name for each part that reads only constants and several sums, which a pass then fetches as one."""
        rule = self.form.rule
        read = {each.name for each in expression.free_symbols if each.name.startswith("hs_")} - {*dict(rule.parameters)}
        if len(read.intersection(dict(rule.sums))) < 2:
            return expression
        if isinstance(expression, sympy.Expr) and read <= {*dict(rule.sums)} and len(self.of_sums) < len(rule.sums):
            return self.of_sums.setdefault(expression, sympy.Symbol(f"hs_of_sums{len(self.of_sums)}", real=True))
        return expression.func(*map(self._for_each_cell, expression.args))

    def while_open(self) -> str:
        """The part of the gap in which any gate is open. A trace only falls, so that part comes first."""
        if self.form.bout:
            return self._during(self.form.bout)
        gates = self.form.gates
        lines, ends = [], list[str]()
        for place, gate in enumerate(gates):
            excess = f"hs_log(clip({gate.trace}, 1e-300, inf)) - log({_text(gate.threshold)})"
            lines.append(f"hs_open{place} = clip(({excess})*{_text(1 / gate.rate)}, 0.0, {ELAPSED})")
            # Sort the times at which the gates shut.
            latest = f"hs_open{place}"
            for k, end in enumerate(ends):
                ends[k], later = (f"hs_end{next(self.numbers)}" for _ in range(2))
                lines += [f"{ends[k]} = clip({end}, 0.0, {latest})", f"{later} = clip({end}, {latest}, inf)"]
                latest = later
            ends.append(latest)
        for place, (start, end) in enumerate(zip(["0.0", *ends], ends, strict=False)):
            still = {gate.symbol: str_to_sympy(f"hs_still{next(self.numbers)}" if place else "1") for gate in gates}
            lines += [f"{name} = 1.0*int(hs_open{k} >= {end})" for k, name in enumerate(still.values()) if place]
            for flow in filter(self.form.is_gated, self.form.flows):
                lines += self._piece(flow, flow.variable.name, f"({end} - {start})", still)
        return self._bounded([*lines, f"{OPEN} = +{ends[-1]}"]) if gates else ""

    def _during(self, bout: Bout) -> str:
        """A short gap of a bout, in which the equations take the mean of each trace and signal."""
        lines, means = [], {}
        for place, (trace, derivative) in enumerate(bout.traces):
            # The source's traces have already been brought to the end of the gap, and the synapse's own have not.
            half = f"({-0.5 if trace.name in self.form.homes.pre else 0.5}*{OPEN})"
            curved = f"(1 + (2/3.0)*{_text(derivative.diff(trace))}*{half})"
            means[trace] = sympy.Symbol(f"hs_typical{place}", real=True)
            lines.append(f"{means[trace]} = {trace} + {half}*{_text(derivative)}*{curved}")
        for flow in self.form.flows:
            if flow.in_bout is not None:
                lines += self._piece(replace(flow, drift=flow.in_bout.xreplace(means)), flow.variable.name, OPEN, {})
        return self._bounded(lines)

    def rest(self, decay: str) -> str:
        """The part in which the gates are shut, and the whole gap for the flows that have none."""
        found, lines, changed = self.form, [decay], []
        # C++ runs this apart from `while_open`, and cannot read its temporary values.
        self.spare = ""
        shut = {gate.symbol: sympy.S.Zero for gate in found.gates}
        for place, flow in enumerate(found.flows):
            lines.append(f"hs_flow{place} = +{flow.variable}")
            changed.append(f"{flow.variable} = +hs_flow{place}")
            if flow.drive:
                # The cell's integral counts each moment as if the traces had not decayed since the last pass.
                traces = f"{_text(flow.drive.traces)}*hs_undecayed{place}"
                lines.append(f"hs_driven{place} = {traces}*(hs_integral{place} - hs_taken{place})")
                lines.append(f"hs_taken{place} = +hs_integral{place}")
            span = f"({ELAPSED} - {OPEN})" if found.is_gated(flow) else ELAPSED
            lines += self._piece(flow, f"hs_flow{place}", span, shut, f"hs_driven{place}")
        return self._bounded([*lines, *changed])

    def _bounded(self, lines: list[str]) -> str:
        text, ceiling = "\n".join(filter(None, lines)), self.form.rule.w_ceiling
        text = f"{WEIGHT} = clip({WEIGHT}, 0.0, {ceiling})\n{text}" if ceiling else text
        return _held(text) if WEIGHT in get_identifiers(text) else text

    def _piece(
        self, flow: Flow, name: str, span: str, gates: dict[sympy.Symbol, sympy.Expr], driven: str = ""
    ) -> Iterator[str]:
        variable = str_to_sympy(name)
        drift, variance = (each.xreplace({flow.variable: variable, **gates}) for each in (flow.drift, flow.variance))
        terms = [(drift, span)] + (
            [(flow.drive.factor.xreplace({flow.variable: variable}), driven)] if flow.drive else []
        )
        slopes = [(slope_of(term, variable), over) for term, over in terms]
        change, slope = (
            " + ".join(f"{_text(self._for_each_cell(a))}*{b}" for a, b in each if a != 0) for each in (terms, slopes)
        )
        if not change and variance == 0:
            return
        n = next(self.numbers)
        # Where the interval keeps the slope small, Pade's approximation is as good, and far quicker.
        is_fast = flow.drive or flow.in_bout is not None or any(each != 0 for each in gates.values())
        is_small = not (self.form.is_exact or is_fast)
        share = f"1/(1 + hs_slope{n}*(hs_slope{n}*(1/12.0) - 0.5))" if is_small else f"hs_exprel(hs_slope{n})"
        yield f"hs_slope{n} = {slope}\nhs_share{n} = {share}" if slope else ""
        change = f"({change or '0.0'})" + f"*hs_share{n}" * bool(slope)
        high = f"({self.form.rule.w_ceiling})"
        if variance != 0:
            shrunk = f"*hs_share{n}*(1 + 0.5*hs_slope{n}*hs_share{n})" * bool(slope)
            yield f"hs_spread{n} = {_text(variance)}*{span}{shrunk}"
            if self.spare:
                normal, self.spare = self.spare, ""
            else:
                # Box and Muller's method gives two independent numbers, and the next piece takes the second.
                yield f"hs_radius{n} = sqrt(-2*hs_log({self._draw()}))\nhs_angle{n} = {self._draw()}"
                normal = f"hs_radius{n}*hs_cos_of_turns(hs_angle{n})"
                self.spare = f"hs_radius{n}*hs_cos_of_turns(abs(hs_angle{n} - 0.25))"
            change += f" + sqrt(hs_spread{n})*{normal}"
        yield f"hs_change{n} = {change}\n{name} += hs_change{n}"
        if flow.variable.name != WEIGHT or not self.form.rule.w_ceiling:
            return
        if variance != 0:
            # A bound reflects the noise on the way. This draws how far the path went past its two ends.
            yield f"hs_reach{n} = sqrt(hs_change{n}*hs_change{n} - 2*hs_spread{n}*hs_log({self._draw()}))"
            yield f"{name} = clip({name}, 0.5*(hs_change{n} + hs_reach{n}), {high} + 0.5*(hs_change{n} - hs_reach{n}))"
        yield f"{name} = clip({name}, 0.0, {high})"

    def _draw(self) -> str:
        """It follows from the start of the gap, so a probe sees the noise that the next visit will use."""
        return f"hs_uniform(hs_synapse_key + {next(self.streams)}, 0, hs_moment(hs_sender, j, {LAST}))"


def _decay(found: Form, label: str, names: Iterable[str]) -> Side:
    linear = found.homes.linear.intersection(names)
    return decay_of(replace(found.rule, variables=tuple(v for v in found.rule.variables if v.name in linear)), label)


def _cell_step(found: Form, driven: dict[int, Flow]) -> str:
    """A trace that nothing else here reads decays exactly. The rest are integrated together, as Brian2 would."""
    stepped = [each for each in found.rule.variables if each.derivative and each.name in found.homes.post]
    for place, flow in driven.items():
        assert flow.drive is not None
        gain = f"{_text(flow.drive.signal)} + {_text(flow.drive.rate)}*hs_gain{place}"
        stepped.append(StateVariable(f"hs_gain{place}", "1", gain, ""))
    read = {name for each in stepped for name in get_identifiers(each.derivative or "") - {each.name}}
    exact = _decay(found, "post", set(found.homes.post) - read)
    equations = "\n".join(f"d{v.name}/dt = {v.derivative} : 1" for v in stepped if v.name not in exact.names)
    lines = [f"hs_gain{place} = 0.0" for place in driven]
    lines += [integrate(Equations(equations), {})] if equations else []
    return "\n".join([*lines, word_substitute(block(exact.factors + exact.advance), {ELAPSED: "dt"})]).strip()


def _send(found: Form, draws: list[str]) -> str:
    rule = found.rule
    clipped = rule.w_ceiling and _held(f"{WEIGHT} = clip({WEIGHT}, 0.0, {rule.w_ceiling})")
    # on_pre is the first of the handlers, and must draw the same numbers.
    return "\n".join([*draws, clipped, _with_noise(f"{SENT} = 1.0*({rule.transmission})", _STREAMS)])


def _with_noise(lines: str, first: int) -> str:
    lines = with_counters(lines, "hs_synapse_key", f"hs_moment(hs_sender, j, {NOW})", first)
    return word_substitute(lines, {"t_in_timesteps": "0"})


@cache
def statements(found: Form) -> Statements:
    rule, homes = found.rule, found.homes
    driven = {place: flow for place, flow in enumerate(found.flows) if flow.drive}
    post = [*homes.post, *(f"hs_{name}{place}" for place in driven for name in ("gain", "integral"))]
    own = (*homes.own, *(f"hs_taken{place}" for place in driven))
    step, gather, since_pass = _cell_step(found, driven), "", list[Statement]()
    for place, flow in driven.items():
        assert flow.drive is not None
        since_pass.append(Statement(f"hs_undecayed{place}", "=", f"exp({_text(flow.drive.rate)}*{ELAPSED})"))
        gather += f"hs_integral{place} += hs_gain{place}*(1/hs_undecayed{place})\n"
        if flow.variable.name == WEIGHT and rule.w_ceiling:
            # Clipping once is exact only for a gap in which the weight moves one way.
            post += [TURNED, "hs_way"]
            step += f"\n{TURNED} = 1.0*int(hs_gain{place}*hs_way < 0)"
            gather += f"hs_was_way = hs_way*int(hs_gain{place} == 0)\nhs_way = hs_was_way + hs_gain{place}\n"
    if found.bout:
        post += [TURNED, *bouts.variables(found.bout)]
        step, gather = bouts.around_step(found.bout, step, TURNED), bouts.gather(found.bout, TURNED)
    own_decay = _decay(found, "own", own)
    draws = [
        f"{name} = hs_uniform(hs_draw_key + hs_keys_per_cell*hs_sender + {k}, 0, j)"
        for k, name in enumerate(rule.drawn)
    ]
    above = " + ".join(f"int({gate.trace} > {_text(gate.threshold)})" for gate in found.gates)
    above = f"{ELAPSED}*int({bouts.AVERAGED} > 0)" if found.bout else above
    opening, writer = "\n".join([*draws, *[f"{OPEN} = 1.0*({above})"] * bool(above)]), _Advance(found)
    handlers, visiting = {}, {"on_pass"}
    for first, (event, lines) in zip(count(_STREAMS, _STREAMS), rule.handlers(WEIGHT).items()):
        written = {line.target for line in getattr(rule, event)}
        lines = _held(lines) if WEIGHT in written else lines
        lines = f"{SENT} = 1.0*({rule.transmission})\n{lines}" if event == "on_pre" else lines
        if lines:
            handlers[event] = _with_noise(lines, first)
            visiting |= {event} if event not in POST_EVENTS or written.intersection(own) else set()
    handlers["on_pass"] = "".join(f"hs_taken{place} = 0.0\nhs_integral{place} = 0.0\n" for place in driven)
    return Statements(
        pre=homes.pre,
        post=tuple(post),
        own=own,
        pre_decay=_decay(found, "pre", homes.pre),
        own_decay=own_decay,
        since_pass=tuple(since_pass),
        opening=opening,
        while_open=writer.while_open(),
        advance=writer.rest(block(own_decay.advance)),
        handlers=handlers,
        visiting=frozenset(visiting),
        cell_step=step,
        cell_gather=gather,
        of_sums=tuple(Statement(name.name, "=", _text(part)) for part, name in writer.of_sums.items()),
        send=_send(found, draws),
        numbers=(LEARNS, *(bouts.STRIDE, bouts.NEGLIGIBLE) * bool(found.bout)),
    )
