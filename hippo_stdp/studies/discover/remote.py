"""Ask a cluster for scores, and keep each answer, so that a search which starts again soon reaches where it was."""

import hashlib
import json
import pickle
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from hippo_stdp.errors import RunError
from hippo_stdp.results import journal
from hippo_stdp.studies.discover.scoring import Scorer, run_task
from hippo_stdp.studies.sweep.cluster import Cluster
from hippo_stdp.studies.sweep.dispatch import answers, on_worker
from hippo_stdp.studies.sweep.point import failure


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]


class Remote:
    """Answers are kept in `file`, if there is one. `on_memory` is called for each memory, be it new or kept."""

    def __init__(self, cluster: Cluster, scorer: Scorer, file: Path | None, on_memory: Callable[[], object]) -> None:
        self.cluster, self.file, self.on_memory = cluster, file, on_memory
        self.scorer = pickle.dumps(scorer)
        kept = journal.read(file) if file else []
        self.known = {each.get("question"): each["answer"] for each in kept if isinstance(each.get("answer"), dict)}

    def __call__(self, score: str, questions: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        """What the scorer's method `score` gives for each of the `questions`, which are its arguments."""
        keys = [digest([score, each]) for each in questions]
        new = {key: each for key, each in zip(keys, questions, strict=True) if key not in self.known}
        advance = self.on_memory if score == "memory" else lambda: None
        for _ in range(len(keys) - len(new)):
            advance()

        def task(key: str) -> dict[str, Any]:
            return {"scorer": self.scorer, "score": score, "arguments": new[key]}

        with closing(answers(self.cluster, on_worker(run_task), list(new), task, len(self.scorer))) as finished:
            for key, answer in finished:
                if isinstance(answer, BaseException):
                    if score != "memory":
                        raise RunError(f"A worker could not score rules on the data. {failure(answer)['error']}")
                    answer = {"problem": failure(answer)["error"]}
                self.known[key] = answer
                if self.file:
                    journal.append(self.file, {"question": key, "answer": answer})
                advance()
        return [self.known[key] for key in keys]
