"""A rule's `statements` on ordinary `Synapses`, for numpy mode. Each synapse holds a copy of its cells' variables."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from brian2 import Clock, NeuronGroup, Synapses
from brian2.codegen.codeobject import create_runner_codeobj
from brian2.utils.stringtools import word_substitute

from hippo_stdp.engine.blueprint_parts import SynapsePlan, seen_name
from hippo_stdp.engine.flows.functions import flow_functions
from hippo_stdp.engine.flows.statements import INTERVAL, LAST, NOW, SENT, TURNED, Statements, statements
from hippo_stdp.engine.groups import add_constant, add_parameters, unscheduled
from hippo_stdp.engine.streams import brian_functions
from hippo_stdp.engine.synapses import SENDER, add_keys, build
from hippo_stdp.engine.traces import ELAPSED
from hippo_stdp.models.equations.strings import block

_TERM = "hs_seen_term"


def _since_pass(code: Statements, step: str) -> str:
    return word_substitute(block(code.since_pass), {ELAPSED: f"((({step} - 1) % {INTERVAL} + 1)*dt)"})


def _visit(plan: SynapsePlan, step: str = "t_in_timesteps") -> str:
    """Abstract code that brings a synapse up to the step."""
    assert plan.form is not None
    code = statements(plan.form)
    decay = block(code.pre_decay.factors + code.pre_decay.advance + code.own_decay.factors)
    first = _since_pass(code, step), f"{ELAPSED} = ({step} - {LAST})*dt", decay
    return "\n".join([*first, code.opening, code.while_open, code.advance, f"{LAST} = {step}"])


def flowing_synapses(plan: SynapsePlan, source: NeuronGroup, target: NeuronGroup, clock: Clock) -> Synapses:
    """One projection of a network, not yet connected. `Passes` does what happens between its steps."""
    assert plan.form is not None
    code, rule = statements(plan.form), plan.form.rule
    names = [*code.own, *code.pre, *code.post, *dict(rule.sums), _TERM, *(seen_name(name) for name, _ in plan.seen)]
    names += [line.target for line in code.of_sums]
    text = {"model": "".join(f"{name} : 1\n" for name in names) + f"{LAST} : integer{SENDER}", "after_step": ""}
    for event in code.handlers.keys() - {"on_pass"}:
        lines = word_substitute(code.handlers[event], {NOW: "t_in_timesteps"})
        text[event] = f"{_visit(plan) if event in code.visiting else ''}\n{lines}"
    text["on_pre"] += f"\n{plan.inbox}_post += {SENT}"
    namespace = brian_functions() | flow_functions()
    built = build(source, target, {"on_post": "\n", **text}, rule, namespace=namespace, clock=clock, name=plan.name)
    add_parameters(built, rule.parameters)
    add_keys(built)
    for name in code.numbers:
        add_constant(built, name)
    add_constant(built, INTERVAL, dtype=np.int32)
    for pathway in built._pathways:
        pathway.check_units = False
    return built


def flowing_readings(plan: SynapsePlan) -> dict[str, str]:
    """Abstract code that works out each probed variable as it is now, and leaves the state alone."""
    assert plan.form is not None
    code = statements(plan.form)
    copies = {name: f"hs_copy_{name}" for name in (*code.own, *code.pre, LAST)}
    first = "".join(f"{copy} = +{name}\n" for name, copy in copies.items())
    return {
        seen_name(name): first + word_substitute(f"{_visit(plan)}\n{seen_name(name)} = {each}", copies)
        for name, each in plan.seen
    }


class Passes:
    """Steps the targets' variables, makes the passes, and keeps the sums."""

    def __init__(self, plan: SynapsePlan, synapses: Synapses, start: int, earlier: Path | None) -> None:
        """An `earlier` file of `save` holds the state to go on from."""
        assert plan.form is not None
        code, self.start = statements(plan.form), start
        self.arrays = {name: synapses.variables[name].get_value() for name in sorted(synapses.equations.names)}
        self.targets = synapses.variables["_postsynaptic_idx"].get_value()
        self.interval = int(synapses.variables[INTERVAL].get_value()[0])
        self.arrays[LAST][:] = start
        for name, values in np.load(earlier).items() if earlier else ():
            self.arrays[name][:] = values

        def compiled(name: str, lines: str) -> Any:
            return unscheduled(synapses, f"hs_{name}", lines) if lines.strip() else lambda: None

        # These run once the clock has ticked.
        self.cell_step = compiled("cell_step", word_substitute(code.cell_step, {"t": "(t - dt)"}))
        self.cell_gather = compiled("gather", f"{_since_pass(code, 't_in_timesteps')}\n{code.cell_gather}")
        self.make_pass = compiled("pass", f"{_visit(plan)}\n{code.handlers['on_pass']}")
        self.terms = {name: compiled("term", f"{_TERM} = {term}") for name, term in plan.form.rule.sums}
        self.of_sums = compiled("of_sums", block(code.of_sums))
        if TURNED in self.arrays:
            turning = {"condition": f"_cond = {TURNED} > 0", "statement": _visit(plan, "(t_in_timesteps - 1)")}
            synapses.variables.add_auxiliary_variable("_cond", dtype=bool)
            options = {"run_namespace": {}, "check_units": False, "name": f"{synapses.name}_hs_turn*"}
            self.turn = create_runner_codeobj(synapses, turning, "group_variable_set_conditional", **options)

    def between_steps(self, step: int) -> None:
        if step > self.start:
            self.cell_step()
            if TURNED in self.arrays and self.arrays[TURNED].any():
                self.turn()
            self.cell_gather()
            if step % self.interval == 0:
                self.make_pass()
        for name, term in self.terms.items():
            term()
            self.arrays[name][:] = np.bincount(self.targets, self.arrays[_TERM])[self.targets]
        self.of_sums()

    def save(self, file: Path) -> None:
        np.savez(file, **{name: values for name, values in self.arrays.items() if not name.startswith("hs_seen")})

    @contextmanager
    def up_to_date(self) -> Iterator[None]:
        """Make a pass, and afterwards undo it, so that saving the state does not change the run."""
        before = {name: values.copy() for name, values in self.arrays.items()}
        self.make_pass()
        yield
        for name, values in before.items():
            self.arrays[name][:] = values
