"""A stepped rule's statements as blocks on numbered fields, which is how ``kernel/flowing.h`` takes them."""

from typing import Any, NamedTuple

import numpy as np
from brian2 import CodeRunner
from brian2.utils.stringtools import get_identifiers, word_substitute

from hippo_stdp.engine.blueprint_parts import SynapsePlan, seen_name
from hippo_stdp.engine.flows.form import Form
from hippo_stdp.engine.flows.functions import flow_functions
from hippo_stdp.engine.flows.idle import idle
from hippo_stdp.engine.flows.statements import INTERVAL, LAST, NOW, OPEN, SENT, TURNED, statements
from hippo_stdp.engine.groups import add_constant, add_parameters
from hippo_stdp.engine.synapses import add_keys
from hippo_stdp.engine.traces import ELAPSED
from hippo_stdp.models.equations.rule_code import EVENTS
from hippo_stdp.models.equations.strings import block

_TARGET, _TIME = "hs_target", "hs_time"
_INTEGERS = ("hs_sender", _TARGET, LAST, NOW)
_OF_THE_MOMENT = {NOW: "step", _TIME: "time"}


class _Block(NamedTuple):
    """Abstract `code` on local values, the C++ that goes before and after it, and the masks of its fields."""

    code: str
    loads: list[str]
    stores: list[str]
    reads: int
    writes: int


def field_names(found: Form) -> list[list[str]]:
    """The groups of ``hs::Fields``, in its order."""
    code, sums = statements(found), [name for name, _ in found.rule.sums]
    sums += [line.target for line in code.of_sums]
    return [
        [*code.own, *["hs_sender"] * code.is_random],
        list(code.pre),
        list(code.post),
        sums,
        [f"hs_term_{name}" for name in sums],
        [f"hs_look_{name}" for name in found.homes.looks],
        [line.target for line in code.own_decay.factors],
        [line.target for line in code.pre_decay.factors],
        [line.target for line in code.since_pass],
        [ELAPSED, LAST, _TARGET, OPEN, SENT],
    ]


def _block(lines: str, fields: list[str], since_pass: list[str]) -> _Block:
    read, written = set[str](), set[str]()
    for line in filter(str.strip, lines.splitlines()):
        target, _, expression = line.partition("=")
        name = target.rstrip("+-*/% ").strip()
        read |= (get_identifiers(expression) | ({name} if target.strip() != name else set())) - written
        written.add(name)
    sources = {name: f"_fields[{place}]" for place, name in enumerate(fields)}
    sources |= {name: f"_now.{member}" for name, member in _OF_THE_MOMENT.items()}
    sources |= {name: f"_now.since_pass[{place}]" for place, name in enumerate(since_pass) if name not in written}
    # Brian2 declares only names that it does not know, and takes one that starts at a number for a scalar.
    own = {name: f"hs_new_{name}" for name in fields if name in written}
    loads = [
        f"const {'int32_t' if name in _INTEGERS else 'double'} {name} = {source};"
        for name, source in sources.items()
        if name in read or name in own
    ]
    code = "".join(f"{new} = +{name}\n" for name, new in own.items()) + word_substitute(lines, own)
    stores = [f"{sources[name]} = {new};" for name, new in own.items()]
    masks = (sum(1 << place for place, name in enumerate(fields) if name in each) for each in (read, written))
    return _Block(code, loads, stores, *masks)


def flowing_code(plan: SynapsePlan) -> tuple[dict[str, str], dict[str, Any]]:
    """The blocks of abstract code, and what else the template ``flowing_rows`` needs."""
    assert plan.form is not None
    code, groups, looks = statements(plan.form), field_names(plan.form), plan.form.homes.looks
    fields = [name for group in groups for name in group]
    terms = [f"hs_term_{name} = {term}" for name, term in plan.form.rule.sums]
    spared = idle(plan.form)
    tests = {f"needs_{event}": spared.needed.get(event, "") for event in (*EVENTS, "on_pass")}
    tests["outside"] = spared.outside
    lines = {
        "factors": block(code.own_decay.factors + code.pre_decay.factors + code.since_pass),
        "advance_pre": block(code.pre_decay.advance),
        "opening": code.opening,
        "while_open": code.while_open,
        "advance": code.advance,
        "terms": "\n".join(line for line in terms if get_identifiers(line).intersection(code.own)),
        "all_terms": "\n".join(terms),
        "of_sums": block(code.of_sums),
        "cell_step": code.cell_step,
        "cell_gather": code.cell_gather,
        "read": "\n".join(f"{seen_name(name)} = {reading}" for name, reading in plan.seen),
        **dict.fromkeys(EVENTS, ""),
        **code.handlers,
        **{name: test and f"{OPEN} = {test}" for name, test in tests.items()},
        "send": code.send if "on_pre" in spared.needed else "",
    }
    names = {name: f"hs_look_{name}" for name in looks} | {"t": _TIME, "j": _TARGET, "clip": "hs_clip"}
    lines = {
        name: word_substitute(each, names if name == "factors" else names | {"exp": "hs_exp"})
        for name, each in lines.items()
    }
    lines["look"] = "\n".join(f"hs_look_{name} = {name.removesuffix('_post')}" for name in looks)
    blocks = {name: _block(each, fields, groups[8]) for name, each in lines.items()}
    return {name: each.code for name, each in blocks.items()}, {
        "blocks": blocks,
        "counts": [len(group) for group in (*groups[:4], *groups[5:9])],
        "names": [name for group in groups[:3] for name in group],
        "seen": [seen_name(name) for name, _ in plan.seen],
        "turned": fields.index(TURNED) if TURNED in fields else -1,
        "random": code.is_random,
        "still": spared.still,
    }


def declare(runner: CodeRunner, found: Form) -> None:
    """Give the runner of those blocks the names that they read."""
    runner.group.namespace.update(flow_functions())
    add_parameters(runner, found.rule.parameters)
    add_keys(runner)
    for name in statements(found).numbers:
        add_constant(runner, name)
    add_constant(runner, INTERVAL, dtype=np.int32)
    for name in (*(name for group in field_names(found) for name in group), *_OF_THE_MOMENT):
        runner.variables.add_auxiliary_variable(name, dtype=np.int32 if name in _INTEGERS else float)
