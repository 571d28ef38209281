"""Find the parts of an expression that depend only on the target cell, and what is left when those are zero."""

from collections.abc import Callable, Iterable, Mapping
from itertools import combinations

import sympy
from brian2.parsing.sympytools import str_to_sympy

INT, CLIP = type(str_to_sympy("int(x)")), type(str_to_sympy("clip(x, y, z)"))
# Every subset of the signals is tried.
MAX_SIGNALS = 6


class Signals:
    """Gives a symbol to each largest part that reads only constants and what is `of_target`."""

    def __init__(self, of_target: set[sympy.Symbol], constants: set[sympy.Symbol], stem: str) -> None:
        self.of_target, self.known, self.stem = of_target, of_target | constants, stem
        self.symbols: dict[sympy.Expr, sympy.Symbol] = {}

    def named(self, expression: sympy.Basic) -> sympy.Basic:
        if not expression.free_symbols & self.of_target:
            return expression
        if isinstance(expression, sympy.Expr) and not expression.is_Mul and self._is_signal(expression):
            return self._symbol(expression)
        if not (expression.is_Add or expression.is_Mul):
            return expression.func(*map(self.named, expression.args))
        together = [each for each in expression.args if self._is_signal(each)]
        others = [self.named(each) for each in expression.args if each not in together]
        if len(together) == 1:
            return expression.func(self.named(together[0]), *others)
        return expression.func(*[self._symbol(expression.func(*together))] if together else [], *others)

    def _is_signal(self, expression: sympy.Basic) -> bool:
        return bool(expression.free_symbols & self.of_target) and expression.free_symbols <= self.known

    def _symbol(self, expression: sympy.Expr) -> sympy.Symbol:
        return self.symbols.setdefault(expression, sympy.Symbol(f"{self.stem}{len(self.symbols)}", real=True))

    def smallest_sets(self, suffices: Callable[[Mapping[sympy.Symbol, sympy.Expr]], bool]) -> list[tuple[int, ...]]:
        """The places of signals that it `suffices` to set to zero. No set holds another."""
        symbols, found = list(self.symbols.values()), list[tuple[int, ...]]()
        for size in range(1, len(symbols) + 1) if len(symbols) <= MAX_SIGNALS else ():
            for places in combinations(range(len(symbols)), size):
                is_new = not any(set(each) <= set(places) for each in found)
                if is_new and suffices({symbols[place]: sympy.S.Zero for place in places}):
                    found.append(places)
        return found


def substituted(expression: sympy.Basic, values: Mapping[sympy.Basic, sympy.Basic]) -> sympy.Basic:
    """With the `values` put in from the inside out, and Brian2's ``int`` and ``clip`` worked out where they can be."""
    if expression.args:
        parts = [substituted(each, values) for each in expression.args]
        if isinstance(expression, INT) and (parts[0].is_Number or parts[0] in (sympy.true, sympy.false)):
            return sympy.Integer(int(parts[0] if parts[0].is_Number else bool(parts[0])))
        if isinstance(expression, CLIP) and all(each.is_Number for each in parts):
            return sympy.Min(sympy.Max(parts[0], parts[1]), parts[2])
        if isinstance(expression, CLIP) and any((parts[0] - bound).is_zero for bound in parts[1:]):
            return parts[0]
        expression = expression.func(*parts)
    return values.get(expression, expression)


def unless_all_of_one(sets: Iterable[Iterable[int]], flags: list[str]) -> str:
    """Abstract code that is 0 if all the `flags` at the places of one of the `sets` are 1, and is otherwise 1."""
    return "*".join(f"(1.0 - {'*'.join(flags[place] for place in places)})" for places in sets)
