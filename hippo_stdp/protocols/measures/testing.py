"""What the measures share: tests that follow the battery's training, and a network's answers to them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import hippo_stdp as hs
from hippo_stdp.analysis.activity import window_counts
from hippo_stdp.analysis.recall import undriven_auc
from hippo_stdp.circuits.ca3 import EXCITATORY
from hippo_stdp.protocols.measures.settings import Settings
from hippo_stdp.protocols.shared import ca3
from hippo_stdp.protocols.shared.memory import Cells, Patterns
from hippo_stdp.protocols.shared.protocol import presented, pulses, rewards_every, shuffled


class Cue(NamedTuple):
    """Some cells are driven, and `pattern` is the one that they should bring back. A mixed cue has a `rival` too."""

    pattern: int
    cells: Cells
    rival: int = -1


class Episode(NamedTuple):
    """The stimuli of some `steps` that have yet to become a run. The first `lesson_steps` of them are rewarded."""

    steps: int = 0
    stimuli: Sequence[hs.Stimulus] = ()
    lesson_steps: int = 0


class Test(NamedTuple):
    """A run that ends with `cues`, which come in the steps `windows`. It gives its curve a value at each of `levels`.

    The `control` has the same cues and noise, with the weights that they met dealt out at random. By then the network
    has been taught the `patterns`, and after them any `newcomers`.
    """

    settings: Settings
    levels: Sequence[float]
    run: hs.Run
    control: hs.Run | None
    cues: Sequence[Cue]
    windows: Sequence[tuple[int, int]]
    patterns: Patterns
    newcomers: Sequence[Cells] = ()


class Answer(NamedTuple):
    """``counts()`` gives every cell's spikes during each cue. A classical memory's answer has no `output`."""

    test: Test
    counts: Callable[[], Iterable[NDArray[Any]]]
    alive: NDArray[np.bool_]
    output: hs.Output | None = None

    @property
    def failed(self) -> bool:
        return bool(self.output and self.output.failure())

    def responses(self) -> Iterator[tuple[Cue, NDArray[Any], NDArray[np.bool_]]]:
        """Each cue, the spikes during it, and which cells count: the living ones that it did not drive."""
        for cue, fired in zip(self.test.cues, self.counts(), strict=True):
            free = self.alive.copy()
            free[cue.cells] = False
            yield cue, fired, free

    def aucs(self) -> NDArray[np.float64]:
        patterns = self.test.patterns
        return np.array([undriven_auc(fired, patterns[cue.pattern], free) for cue, fired, free in self.responses()])


def answer_in(output: hs.Output, test: Test) -> Answer:
    alive = output.surviving(EXCITATORY)
    return Answer(test, lambda: window_counts(output.spikes(EXCITATORY), test.windows, len(alive)), alive, output)


def as_rows(sets: Sequence[Cells], cells: int) -> Patterns:
    rows = np.zeros((len(sets), cells), dtype=bool)
    for row, chosen in zip(rows, sets, strict=True):
        row[chosen] = True
    return rows


class Training:
    """The `run` that teaches the `patterns` in the order of `lessons`, and the means to test what it leaves."""

    def __init__(self, setup: hs.Setup[Settings], run: hs.Run, patterns: Patterns, lessons: Iterable[int]) -> None:
        self.settings, self.random, self.level = setup.settings, setup.random, setup.levels["foreground"]
        self.run, self.patterns, self.members = run, patterns, [np.flatnonzero(each) for each in patterns]
        self.lessons = [self.members[pattern] for pattern in lessons]
        self.pattern_size = round(patterns.sum() / len(patterns))
        # Each trial's pattern, with all its cells in a random order. Every level of every measure has the same.
        rng, trials, count = self.random("tested"), self.settings.measures.trials, len(patterns)
        order = np.concatenate([rng.permutation(count) for _ in range(-(-trials // count))])[:trials]
        self.tested = [Cue(int(pattern), rng.permutation(self.members[pattern])) for pattern in order]
        self.usual_cues = [self.part_of(whole) for whole in self.tested]

    def part_of(self, whole: Cue) -> Cue:
        return Cue(whole.pattern, whole.cells[: self.settings.cue_size(len(whole.cells))])

    def random_patterns(self, count: int, purpose: str) -> list[Cells]:
        """As large as the stored ones are on average."""
        rng = self.random(purpose)
        return [rng.choice(self.patterns.shape[1], self.pattern_size, replace=False) for _ in range(count)]

    def driven(
        self, before: Episode, sets: Sequence[Cells], length: int, gap: int, *, lessons: bool = False
    ) -> Episode:
        """`before`, and then each set of cells at the foreground rate for `length` steps, with a `gap` after it."""
        starts = range(before.steps, before.steps + len(sets) * (length + gap), length + gap)
        rows = ((start, start + length, cells, self.level) for start, cells in zip(starts, sets, strict=True))
        network = self.run.network
        stimuli = [*before.stimuli, *(presented(network, rows) if lessons else pulses(network[EXCITATORY], rows))]
        return before._replace(steps=starts.stop, stimuli=stimuli)

    def taught(self, before: Episode, sets: Sequence[Cells]) -> Episode:
        """`before`, which has had nothing but lessons, and then more of them."""
        episode = self.driven(before, sets, self.settings.steps("training.presentation"), 0, lessons=True)
        return episode._replace(lesson_steps=episode.steps)

    def stage(self, name: str, episode: Episode, **options: Any) -> hs.Run:
        """It has the weights at the end of training, unless the `options` say what it comes `after`."""
        network, lesson = self.run.network, self.settings.steps("training.presentation")
        if "after" not in options:
            options |= {"after": self.run, "at": len(self.lessons) * lesson * network.dt}
        options |= {"optional": True, "keep": False, "save_weights": False}
        rewards = rewards_every(lesson, episode.lesson_steps, network)
        return ca3.stage(self.settings, network, name, episode.steps, episode.stimuli, rewards=rewards, **options)

    def test(
        self,
        name: str,
        levels: Sequence[float],
        cues: Sequence[Cue],
        *,
        gap: int | None = None,
        history: Episode | None = None,
        **options: Any,
    ) -> Test:
        """Let the network settle, then give it the cues. With a `history`, a new network lives through that first."""
        steps, before = self.settings.steps, history or Episode()
        settle, length, gap = (
            steps("measures.settle"),
            steps("recall.duration"),
            steps("recall.gap") if gap is None else gap,
        )

        def cued(before: Episode) -> Episode:
            return self.driven(before._replace(steps=before.steps + settle), [cue.cells for cue in cues], length, gap)

        run, control = self.stage(name, cued(before), **({"after": None} if history else {}), **options), None
        if self.settings.measures.controls == "all":
            alone = self.stage(name, cued(Episode()), after=run, at=before.steps * run.network.dt) if history else run
            control = shuffled(alone, name=f"{name}_shuffled")
        starts = range(run.start_step + before.steps + settle, run.stop_step, length + gap)
        return Test(self.settings, levels, run, control, cues, [(at, at + length) for at in starts], self.patterns)
