"""The parts of a blueprint."""

from dataclasses import dataclass
from typing import Literal

from hippo_stdp.engine.flows.form import Form, form
from hippo_stdp.models.cell import CellCode
from hippo_stdp.models.equations.rule_code import Parameters, RuleCode
from hippo_stdp.network.delivery import Statements

# The name and the expression of each probed variable that is not stored as it is.
Seen = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class GroupPlan:
    """`drive` is its kind and its variable. The `varied` parameters have a value for each cell.

    The state of `single` cells is in 32 bits.
    """

    name: str
    cell: CellCode
    drive: tuple[str, str] | None
    biased: bool
    given: bool
    varied: tuple[str, ...]
    seen: Seen
    single: bool = False


@dataclass(frozen=True)
class SynapsePlan:
    """A spike has a ready-made `effect`, or runs the user's `statements` with their `parameters`, or does nothing.

    Tuned synapses are frozen by a number, and the others by their code. They are `flowing` if their rule is stepped.
    """

    name: str
    source: str
    target: str
    rule: RuleCode | None
    weighted: bool
    tuned: bool
    single: bool
    effect: Literal["jump", "conductance"] | None
    rhythm: bool
    statements: Statements | None
    parameters: Parameters
    seen: Seen = ()
    frozen: bool = False
    flowing: bool = False
    suppressed_by: str = ""

    @property
    def form(self) -> Form | None:
        found = form(self.rule) if self.rule and self.flowing else None
        return found if isinstance(found, Form) else None

    def own(self, name: str) -> str:
        """The target's variable that holds something for this projection."""
        return f"hs_{self.name}_{name}"

    @property
    def inbox(self) -> str:
        """The target's variable that sums this projection's input over a step."""
        return self.own("inbox")


@dataclass(frozen=True)
class Blueprint:
    groups: tuple[GroupPlan, ...]
    synapses: tuple[SynapsePlan, ...]


def seen_name(variable: str) -> str:
    return f"hs_seen_{variable}_value"
