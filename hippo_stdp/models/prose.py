"""A rule or a cell in print: its equations as text and as LaTeX, and a paragraph for a methods section."""

import ast
import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import sympy
from brian2 import Quantity
from brian2.core.namespace import DEFAULT_UNITS
from brian2.equations.equations import DIFFERENTIAL_EQUATION

from hippo_stdp import __version__
from hippo_stdp.models.equations import strings
from hippo_stdp.models.equations.rule_text import RuleText
from hippo_stdp.models.equations.strings import Statement
from hippo_stdp.models.mechanism import Mechanism
from hippo_stdp.settings.units import format_quantity

_SIGNS = {ast.Eq: "=", ast.NotEq: r"\neq", ast.Lt: "<", ast.LtE: r"\leq", ast.Gt: ">", ast.GtE: r"\geq"}
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: r"\,", ast.Mod: r"\bmod", ast.And: r"\wedge", ast.Or: r"\vee"}
# MathJax and KaTeX disagree about escapes inside \text, so these are written outside it.
_ESCAPES = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", "<": "{<} ", ">": "{>} ", "`": "'"}
_FACTORS = "Third factors of the postsynaptic cell"
_LINE, _MAX_LINES = 100, 8
_CELL_NAMES = {
    "izhikevich": "Izhikevich cell",
    "lif": "leaky integrate-and-fire cell",
    "adex": "adaptive exponential integrate-and-fire cell",
    "hodgkin_huxley": "Hodgkin-Huxley cell",
    "fitzhugh_nagumo": "FitzHugh-Nagumo cell",
    "rate_unit": "rate unit",
}


def _value(value: Any) -> str:
    if not isinstance(value, Quantity):
        return f"{value:.6g}"
    size, unit = format_quantity(value).split(" ", 1)
    return f"{float(size):.6g} {unit}"


def _definitions(equations: str) -> list[Statement]:
    """The operator is ``d`` for a derivative, ``:`` for a definition."""
    model = strings.equations(equations) if equations.strip() else {}
    return [
        Statement(name, "d" if each.type == DIFFERENTIAL_EQUATION else ":", strings.expression(each.expr.code))
        for name, each in model.items()
        if each.expr is not None
    ]


def _symbol(name: str) -> str:
    if name in DEFAULT_UNITS or name == "inf":
        return r"\infty" if name == "inf" else rf"\mathrm{{{name}}}"
    head, *tails = name.split("_")
    base = sympy.latex(sympy.Symbol(head))
    is_word = not base.startswith("\\") and len(head.rstrip("0123456789")) > 1
    marks = ",".join({"plus": "+", "minus": "-"}.get(tail, rf"\mathrm{{{tail}}}") for tail in tails)
    base = rf"\mathit{{{head}}}" if is_word else base
    return f"{{{base}}}_{{{marks}}}" if marks else base


def _latex(node: ast.expr, bind: int = 0) -> str:
    """The expression as it was written, which sympy would rearrange. `bind` is how tightly its place binds."""
    level, text = 4, ""
    match node:
        case ast.Name(id=name):
            text = _symbol(name)
        case ast.Constant(value=value):
            text = sympy.latex(sympy.Float(value, 6)) if isinstance(value, float) else str(value)
        case ast.BinOp(left, ast.Div() | ast.FloorDiv() as operator, right):
            level, text = 3, rf"\frac{{{_latex(left)}}}{{{_latex(right)}}}"
            text = rf"\left\lfloor {text} \right\rfloor" if isinstance(operator, ast.FloorDiv) else text
        case ast.BinOp(left, ast.Pow(), right):
            level, text = 3, f"{{{_latex(left, 4)}}}^{{{_latex(right)}}}"
        case ast.BinOp(left, operator, right):
            level = 1 if isinstance(operator, ast.Add | ast.Sub) else 2
            right_text = _latex(right, level + (not isinstance(operator, ast.Add | ast.Mult)))
            sign = (
                r"\cdot" if isinstance(operator, ast.Mult) and right_text[0].isdigit() else _OPERATORS[type(operator)]
            )
            text = f"{_latex(left, level)} {sign} {right_text}"
        case ast.UnaryOp(operator, operand):
            sign = {ast.USub: "-", ast.UAdd: "", ast.Not: r"\lnot "}[type(operator)]
            level, text = 1, sign + _latex(operand, 2)
        case ast.Compare(left, [operator], [right]):
            level, text = 0, f"{_latex(left, 1)} {_SIGNS[type(operator)]} {_latex(right, 1)}"
        case ast.BoolOp(operator, values):
            level, text = 0, f" {_OPERATORS[type(operator)]} ".join(_latex(value, 1) for value in values)
        case ast.Call(ast.Name(id="int"), [ast.Compare() | ast.BoolOp() as condition]):
            text = rf"\mathbb{{1}}\left[{_latex(condition)}\right]"
        case ast.Call(ast.Name(id="sqrt"), [value]):
            text = rf"\sqrt{{{_latex(value)}}}"
        case ast.Call(function, arguments):
            text = rf"\operatorname{{{ast.unparse(function)}}}\left({', '.join(map(_latex, arguments))}\right)"
    return rf"\left({text}\right)" if level < bind else text


def _text(words: str) -> str:
    """Anyone's text, as one line of LaTeX that shows it and does nothing else."""
    parts = re.split(r"([\\{}$&#%_^~<>`])", words)
    return "".join(
        _ESCAPES.get(part, rf"\{part}") if index % 2 else rf"\text{{{part}}}"
        for index, part in enumerate(parts)
        if part
    )


def _paragraph(words: str) -> list[str]:
    return [
        _text(line)
        for line in textwrap.wrap(" ".join(words.split()).replace(" & ", " and "), _LINE, max_lines=_MAX_LINES)
    ]


def _formula(code: str) -> str:
    return _latex(ast.parse(code, mode="eval").body)


def _block(heading: str, lines: Iterable[Statement]) -> Iterator[str]:
    yield heading
    for target, operator, expression in lines:
        left = rf"\frac{{d{_symbol(target)}}}{{dt}}" if operator == "d" else _symbol(target)
        code = expression if len(operator) == 1 else f"{target} {operator[0]} ({expression})"
        sign = "=" if operator in "d:" else r"\leftarrow"
        yield rf"\qquad {left} {sign} {_formula(code)}"


def _values(named: Mapping[str, Any]) -> list[str]:
    values = [rf"{_symbol(name)} = \text{{{_value(value)}}}" for name, value in named.items()]
    return [r",\quad ".join(values[first : first + 4]) for first in range(0, len(values), 4)]


def _aligned(rows: Iterable[str]) -> str:
    return "$$\\begin{aligned}\n" + " \\\\\n".join(f"& {row}" for row in rows) + "\n\\end{aligned}$$"


def cell_latex(model: Any) -> str:
    """For anything that has `as_cell`."""
    cell, heading = model.as_cell(), _CELL_NAMES.get(model.model, f"{model.model.replace('_', ' ')} cell")
    rows = list(_block(_text(f"The {heading}:"), _definitions(cell.equations)))
    rows += _block(_text("It spikes when ") + _formula(cell.code.threshold), strings.statements(cell.reset))
    if float(cell.refractory):
        rows.append(_text(f"It is then refractory for {_value(cell.refractory)}."))
    return _aligned([*rows, *_values(cell.parameters), *_paragraph(cell.citation)])


class PrintedRule(NamedTuple):
    """All that is said of a rule. `kind` has the choices made within it, and `weight` is its name in `source`."""

    kind: str
    mechanisms: Collection[Mechanism]
    citation: str
    source: RuleText
    weight: str
    delays: Mapping[str, Quantity]
    values: Mapping[str, Any]
    initial: Mapping[str, Any]

    def _sections(self) -> dict[str, list[Statement]]:
        """Each heading with its lines."""
        rule = self.source
        bounds = rule.w_ceiling and f"{self.weight} = clip({self.weight}, 0, {rule.w_ceiling})"
        sent = rule.transmission and [Statement("response", ":", strings.expression(rule.transmission))]
        after = {event: _value(delay) for event, delay in self.delays.items()}
        sections = {
            "Between spikes": [*_definitions(rule.equations), *strings.statements(bounds)],
            "Summed over the cell's inputs": [line._replace(operator=":") for line in strings.statements(rule.sums)],
            "At a presynaptic spike": [*(sent or ()), *strings.statements(rule.on_pre)],
            f"{after.get('after_pre')} after a presynaptic spike": list(strings.statements(rule.after_pre)),
            "At a postsynaptic spike": list(strings.statements(rule.on_post)),
            f"{after.get('after_post')} after a postsynaptic spike": list(strings.statements(rule.after_post)),
            "At a reward": list(strings.statements(rule.on_reward)),
        }
        return {heading: lines for heading, lines in sections.items() if lines}

    def _plain_sections(self) -> dict[str, list[str]]:
        forms = {"d": "d{0}/dt = {2}", ":": "{0} = {2}"}
        sections = {
            heading: [forms.get(line.operator, "{0} {1} {2}").format(*line) for line in lines]
            for heading, lines in self._sections().items()
        }
        if self.source.factors:
            sections[_FACTORS] = [self.source.factors]
        for heading, named in (("Values", self.values), ("At the start", self.initial)):
            if named:
                sections[heading] = [f"{name} = {_value(value)}" for name, value in named.items()]
        return sections

    def text(self) -> str:
        return "\n".join("\n    ".join([f"{heading}:", *lines]) for heading, lines in self._plain_sections().items())

    def latex(self) -> str:
        rows = _paragraph(self.kind[0].upper() + self.kind[1:])
        for mechanism in self.mechanisms:
            rows += _paragraph(f"with {mechanism.summary}")
        for heading, lines in self._sections().items():
            rows += _block(_text(f"{heading}:"), lines)
        rows += _paragraph(f"{_FACTORS}: {self.source.factors}") if self.source.factors else []
        starts = (_text("At the start: ") + row for row in _values(self.initial))
        return _aligned([*rows, *_values(self.values), *starts, *_paragraph(self.citation)])

    def methods(self) -> str:
        sentences = [f"Synapses followed {self.kind}."]
        sentences += [f"The rule was combined with {mechanism.summary}." for mechanism in self.mechanisms]
        sentences += [f"{heading}: {'; '.join(lines)}." for heading, lines in self._plain_sections().items()]
        sources = [self.citation, *(getattr(mechanism, "citation", "") for mechanism in self.mechanisms)]
        sentences += [f"Based on: {source.rstrip('.')}." for source in sources if source]
        sentences.append(
            f"The equations were run with hippo_stdp {__version__} and Brian2 (Stimberg et al. 2019, eLife 8:e47314)."
        )
        return " ".join(sentences)
