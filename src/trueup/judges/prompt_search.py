"""Searching for a better prompt with GEPA (Agrawal et al. 2025, arXiv:2507.19457).

GEPA picks a prompt and a batch of train labels. The writer rewrites the prompt from its mistakes
there. A rewrite that does better on the batch is scored on dev, and may be rewritten in turn.

No state is saved. The search is seeded and every reply is cached, so a second run goes through
the same steps at no charge, and carries on where the first one stopped.
"""

import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from trueup.core.questions import Question
from trueup.core.records import Verdict
from trueup.data.transcripts import Turn, turns
from trueup.judges.judge import Example, Judge
from trueup.judges.writer import Writer, shortened
from trueup.prompts import fence
from trueup.prompts.rewriting import EditablePrompt

_CHANCE = 0.5  # the score of a guess between positive and negative
_BATCH = 40  # train labels on which a rewrite must beat the prompt that it came from
_WRONG, _RIGHT = 6, 2  # cases shown to the writer
_ITEM, _REASON = 6000, 600  # characters of each
_LONGEST = 6000  # characters that a rewrite may add to the user's prompt
_KEY = "guidance"
_TASK = """\
You improve the guidance that an LLM judge follows when it answers a question about an item.
You are given the guidance, and cases with the judge's answer and the true answer from a person.
Work out which rule the people follow that the guidance lacks or gets wrong. Then write the whole \
new guidance: keep what works, and add or correct rules. State general rules that will hold for \
other items, and do not quote the cases. Be brief. Leave out the question and the reply format, \
which the judge is given separately."""


@dataclass(frozen=True)
class WeightedLabel(Example):
    key: int = 0
    weight: float = 1.0


def balanced(
    positive: Sequence[bool], weights: Sequence[float], stakes: Sequence[float]
) -> list[float]:
    """Each label's weight in the score, with a mean of 1.

    True positives get half of the weight and true negatives half, so one fixed answer cannot win.
    Within each, half goes by the items that a label represents, and half by their cost at stake.
    A score has no positives, so its labels are all on one side.

    >>> balanced([True, False, False, False], [9, 1, 1, 2], [0, 4, 0, 0])
    [2.0, 1.25, 0.25, 0.5]
    """
    items, costs = {True: 0.0, False: 0.0}, {True: 0.0, False: 0.0}
    rows = list(zip(positive, weights, stakes, strict=True))
    for side, weight, stake in rows:
        items[side] += weight
        costs[side] += weight * stake

    def share(side: bool, weight: float, stake: float) -> float:
        plain = weight / items[side]
        return (plain + (weight * stake / costs[side] if costs[side] else plain)) / 2

    return [len(rows) / len(set(positive)) * share(*row) for row in rows]


def credit(question: Question, verdict: Verdict, truth: str) -> float:
    """1 less the error, as a share of the largest possible one. 0 without a verdict.

    An error counts half if the answer is still positive, or still negative.
    """
    if (answer := question.match(verdict.answer)) is None:
        return 0.0
    outcome, positive = question.outcome, question.positive
    error = outcome.gap(answer, truth) / outcome.gap(outcome.steps[0], outcome.steps[-1])
    same_side = positive and (answer in positive) == (truth in positive)
    return 1 - (error / 2 if same_side else error)


Grade = Callable[[Judge, Sequence[WeightedLabel]], list[Verdict]]


def score(judge: Judge, labels: Sequence[WeightedLabel], grade: Grade) -> float:
    """From 0 to 1. With two answers and no costs, it is the mean of TPR and TNR."""
    scores = _scores(judge.question, labels, grade(judge, labels))
    return round(sum(scores) / len(scores), 9)  # so that rounding breaks no tie


def fixed_score(judge: Judge, labels: Sequence[WeightedLabel]) -> float:
    """The most that a judge can score by always giving one answer."""

    def always(answer: str) -> float:
        return score(judge, labels, lambda _, asked: [Verdict(answer)] * len(asked))

    return max(_CHANCE, *map(always, {label.answer for label in labels}))


def _scores(
    question: Question, labels: Sequence[WeightedLabel], verdicts: Sequence[Verdict]
) -> list[float]:
    pairs = zip(labels, verdicts, strict=True)
    return [label.weight * credit(question, verdict, label.answer) for label, verdict in pairs]


class PromptSearch:
    """GEPA's adapter. `quotes` says whether a prompt holds the text of a labelled item."""

    def __init__(
        self, judge: Judge, writer: Writer, grade: Grade, quotes: Callable[[str], bool], seed: int
    ) -> None:
        self._judge, self._writer, self._grade, self._quotes = judge, writer, grade, quotes
        self._editable = EditablePrompt.of(judge.prompt, judge.question, tuple(judge.show))
        self._seed, self._draw = seed, random.Random(seed)
        self._error: Exception | None = None
        self.written = 0  # rewrites asked for
        self.unusable = Counter[str]()  # those that gave no prompt, by cause

    def run(
        self,
        train: list[WeightedLabel],
        dev: list[WeightedLabel],
        proposals: int,
        advance: Callable[[int], None],
    ) -> list[Judge]:
        """The judges whose prompts did better on train than those that they came from."""
        from gepa.api import optimize

        def finished(state: Any) -> bool:
            advance(state.i + 1)
            return bool(self._error or state.i + 1 >= proposals)

        adapter: Any = self
        found: Any = optimize(
            {_KEY: self._editable.text},
            trainset=train,
            valset=dev,
            adapter=adapter,
            logger=adapter,
            skip_perfect_score=False,
            reflection_minibatch_size=min(len(train), _BATCH),
            stop_callbacks=[finished],  # type: ignore[list-item]
            track_best_outputs=False,
            seed=self._seed,
        )
        if self._error:
            raise self._error
        return [self._with(candidate[_KEY]) for candidate in found.candidates[1:]]

    def _with(self, text: str) -> Judge:
        if text == self._editable.text:
            return self._judge
        return replace(self._judge, prompt=self._editable.prompt(text))

    def log(self, message: str) -> None:
        """GEPA would print every step."""

    def evaluate(
        self, batch: list[WeightedLabel], candidate: dict[str, str], capture_traces: bool = False
    ) -> Any:
        from gepa.core.adapter import EvaluationBatch

        verdicts = self._grade(self._with(candidate[_KEY]), batch)
        scores = _scores(self._judge.question, batch, verdicts)
        return EvaluationBatch(verdicts, scores, list(zip(batch, verdicts, strict=True)))

    def make_reflective_dataset(
        self, candidate: dict[str, str], graded: Any, components: list[str]
    ) -> dict[str, list[dict[str, Any]]]:
        """Some mistakes, drawn by weight, and a few right answers that a rewrite must keep."""
        cases = {label.key: (label, v) for label, v in graded.trajectories if v.answer}.values()
        drawn = sorted(cases, key=lambda case: self._draw.expovariate(case[0].weight))
        wrong = [(label, v) for label, v in drawn if v.answer != label.answer]
        differ = self._judge.question.differ  # scores that are nearly right come last
        wrong = sorted(wrong, key=lambda case: not differ(case[0].answer, case[1].answer))[:_WRONG]
        right = [(label, v) for label, v in drawn if v.answer == label.answer][:_RIGHT]
        shown = [*wrong, *right] if wrong else []
        return {_KEY: [{"text": self._case(label, verdict)} for label, verdict in shown]}

    def _case(self, label: WeightedLabel, verdict: Verdict) -> str:
        reasons = {
            "judge's reason": verdict.reason,
            "person's reason": ": ".join(filter(None, (label.category, label.reason))),
        }
        said = shortened(turns(label.record, self._judge.show), _ITEM)
        for name, reason in reasons.items():
            said += shortened([Turn(name, reason)], _REASON) if reason else []
        outcome = "right" if verdict.answer == label.answer else "WRONG"
        return (
            f'The judge was {outcome}. It answered "{verdict.answer}", and the true answer is '
            f'"{label.answer}".\n{fence(said)}'
        )

    def propose_new_texts(
        self,
        candidate: dict[str, str],
        dataset: Mapping[str, Sequence[Mapping[str, Any]]],
        components: list[str],
    ) -> dict[str, str]:
        try:
            return self._rewrite(candidate[_KEY], [case["text"] for case in dataset[_KEY]])
        except Exception as error:  # GEPA would hide it, and call again
            self._error = error
            return {}

    def _rewrite(self, guidance: str, cases: list[str]) -> dict[str, str]:
        if not cases:
            return {}
        question, placeholders = self._judge.question, self._editable.placeholders
        keep = f" Keep these placeholders for the item as they are: {', '.join(placeholders)}."
        message = [
            f"Question: {question.ask}\nAnswers: {', '.join(question.outcome.described)}",
            fence([Turn("current guidance", guidance)]),
            *(f"Case {number}. {case}" for number, case in enumerate(cases, 1)),
            "Say why the judge went wrong. Then write new guidance that would prevent it.",
        ]
        task = _TASK + keep if placeholders else _TASK
        schema = {"type": "string"}
        text, cause = self._writer.write(task, "\n\n".join(message), _KEY, schema, once=True)
        self.written += 1
        if cause := cause or self._fault(text, guidance):
            self.unusable[cause] += 1
            return {}
        return {_KEY: text.strip()}

    def _fault(self, text: object, before: str) -> str:
        if not isinstance(text, str) or not text.strip():
            return "empty reply"
        if len(text) > len(self._editable.text) + _LONGEST:
            return "too long"
        if text.strip() == before:
            return "no change"
        return "quotes an item" if self._quotes(text) else ""
