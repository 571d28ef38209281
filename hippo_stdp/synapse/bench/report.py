"""The report of one protocol of the bench."""

import textwrap
from typing import TYPE_CHECKING

import pandas as pd

from hippo_stdp.results.report import Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AT_BOUND, PAST_BOUND, IMPOSSIBLE, NOT_APPLICABLE = "at bound", "past bound", "impossible", "not applicable"
ROUGH, UNTESTED = "rough", "untested"
MARKS = {AT_BOUND: "*", PAST_BOUND: "!", IMPOSSIBLE: "!!", ROUGH: "~"}


class BenchReport(Report):
    """`changes` has a row for each rule and condition, and `effects` one for each rule and published effect."""

    @property
    def changes(self) -> pd.DataFrame:
        return self.tables["changes"]

    @property
    def effects(self) -> pd.DataFrame:
        return self.tables["effects"]

    @property
    def condition_columns(self) -> list[str]:
        columns = list(self.changes.columns)
        return columns[1 : columns.index("change")]

    def shown(self) -> pd.DataFrame:
        """The changes in per cent, with a column for each rule."""
        words = {NOT_APPLICABLE: "n/a", UNTESTED: UNTESTED}
        cells = [
            words.get(remark) or f"{round(change, 3) + 0:+.1%}{MARKS.get(remark, ''):2}"
            for change, remark in zip(self.changes.change, self.changes.remark, strict=True)
        ]
        return _by_rule(self.changes.assign(cell=cells), self.condition_columns, "cell")

    def all_shown(self) -> list[pd.DataFrame]:
        kernels = [self.tables["kernels"].round(2)] if "kernels" in self.tables else []
        return [self.shown(), *kernels, _by_rule(self.effects, ["effect"], "reproduced")]

    def __repr__(self) -> str:
        tables = (each.to_string(index=False, float_format="{:g}".format, na_rep="-") for each in self.all_shown())
        return "\n\n".join([self.title, *tables, "\n".join(textwrap.fill(note, 120) for note in self.notes)])

    def draw(self, figure: "Figure") -> None:
        from hippo_stdp.synapse.bench.figure import draw

        draw(self, self.condition_columns, figure)


def _by_rule(table: pd.DataFrame, keys: list[str], value: str) -> pd.DataFrame:
    """Every rule has the same rows in the same order."""
    columns = [own[value].rename(rule).reset_index(drop=True) for rule, own in table.groupby("rule", sort=False)]
    return pd.concat([table[keys].iloc[: len(columns[0])], *columns], axis=1)
