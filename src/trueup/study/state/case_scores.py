"""How a judge and an agent do on the cases, now and before."""

from collections.abc import Sequence
from contextlib import closing

from trueup import judges
from trueup.core.errors import InputError
from trueup.core.records import Verdict
from trueup.data.store.events import Replayed
from trueup.data.store.items import Run
from trueup.results.cases import Case, CaseOutcome, CaseScore, QuestionCases
from trueup.study.state.cases import CaseBook, SavedCase
from trueup.study.state.few_shot import keep_examples
from trueup.study.state.judges import JudgeOnRun, configured, find_judge, majority, panels
from trueup.study.state.leakage.seen import pasted
from trueup.study.state.question_data import QuestionData
from trueup.study.state.required_columns import SHOW, Sought

_NO_RUN = Run(0, "", 0, "")  # for a study that has only a file of cases
_Result = tuple[bool | None, bool]  # whether it is right, and whether a label says so


class Replay:
    """`file` names where the cases came from, if they hold their earlier results."""

    def __init__(
        self, book: CaseBook, cases: Sequence[SavedCase], run: Run | None, file: str = ""
    ) -> None:
        self.book, self.cases, self.run, self.file = book, cases, run, file
        self.study, self.question = book.study, book.question
        self.record = book.records[run] if run else QuestionData(self.study, self.question, _NO_RUN)
        self.contents = [book.content(case.item) for case in cases]
        self.items = {each: book.items_in(each, cases) for each in book.runs}
        self.same = {
            each: [
                item if item and book.unchanged(each, case, item) else None
                for item, case in zip(items, cases, strict=True)
            ]
            for each, items in self.items.items()
        }

    def judge(self, name: str | None) -> JudgeOnRun:
        return find_judge(self.record, name)

    def verdicts(self, fingerprint: str) -> list[Verdict]:
        """A judge's verdict on each case: from any run that holds it, or else from a replay."""
        store = self.study.store
        replayed = {
            content: Verdict(*said)
            for event in store.db.events(Replayed)
            if event.judge == fingerprint
            for content, said in event.verdicts.items()
        }
        found = [replayed.get(content, Verdict(None)) for content in self.contents]
        if version := store.verdicts.version(fingerprint):
            for run in self.book.runs:
                said = self.book.verdicts(version, run, self.same[run])
                for place, (case, verdict) in enumerate(zip(self.cases, said, strict=True)):
                    if verdict.answer and (case.run == run.name or not found[place].answer):
                        found[place] = verdict
        return found

    def grade(self, judge: JudgeOnRun, meter: judges.Meter) -> None:
        """Grade the cases that lack this judge's verdict.

        These verdicts stay out of the runs: there, having one would reveal an item's label.
        """
        Sought("The cases", self.study.settings.items.show, SHOW).check(c.item for c in self.cases)
        members = self._members(judge)
        lacking = [i for i, said in enumerate(self.verdicts(judge.fingerprint)) if not said.answer]
        if lacking and not members:
            raise InputError(
                f"The judge {judge.name!r} cannot be called, because trueup.toml no longer "
                "sets it up. Replay with another --judge."
            )
        votes: dict[int, list[Verdict]] = {place: [] for place in lacking}
        for member in members if lacking else ():
            keep_examples(self.study, member)
            items = ((place, self.cases[place].item) for place in lacking)
            grading = judges.grade(
                member, items, cache=self.study.cache, count=len(lacking), max_spend=meter
            )
            with closing(grading):
                for place, verdict in grading:
                    votes[place].append(verdict)
        said = {
            self.contents[i]: majority(cast, self.question) for i, cast in votes.items() if cast
        }
        if kept := {content: (v.answer, v.reason) for content, v in said.items() if v.answer}:
            self.study.store.db.record(Replayed(judge.fingerprint, kept))

    def scored(self, judge: JudgeOnRun, against: str | None, baseline: Run | None) -> QuestionCases:
        now, taught = self.verdicts(judge.fingerprint), self._taught(judge)
        earlier_judge, before = self._judge_before(judge, against)
        earlier_run, agent_before = self._agent_before(baseline)
        agent = self._agent(self.run, judge) if self.run else [None] * len(self.cases)
        cases = tuple(
            Case(
                kept.id,
                kept.run,
                kept.why,
                tuple(self.book.turns(kept.item)),
                kept.truth,
                kept.truth_reason,
                now[i].answer,
                now[i].reason,
                CaseOutcome(self._right(before[i], kept), self._right(now[i].answer, kept)),
                None if (stands := agent[i]) is None else CaseOutcome(agent_before[i], *stands),
                in_prompt=i in taught,
            )
            for i, kept in enumerate(self.cases)
        )
        agents = [(case.id, case.agent) for case in cases if case.agent]
        return QuestionCases(
            cases,
            CaseScore.of(_named(judge), earlier_judge, [(case.id, case.judge) for case in cases]),
            CaseScore.of(self.run.name, earlier_run, agents) if self.run and agents else None,
        )

    def _right(self, answer: str | None, case: SavedCase) -> bool | None:
        return None if answer is None else not self.question.differ(answer, case.truth)

    def _judge_before(self, judge: JudgeOnRun, against: str | None) -> tuple[str, list[str | None]]:
        """By default the file's verdicts, else the main judge's, else its version before."""
        if against is None and self.file:
            return self.file, [case.verdict for case in self.cases]
        other: JudgeOnRun | None = self.judge(against)
        if against is None and other and other.fingerprint == judge.fingerprint:
            other = self._previous(judge)
        if other is None:
            return "", [None] * len(self.cases)
        return _named(other), [verdict.answer for verdict in self.verdicts(other.fingerprint)]

    def _previous(self, judge: JudgeOnRun) -> JudgeOnRun | None:
        """The latest earlier version. One that graded a whole run is preferred."""
        records = self.book.records.values()
        earlier = [
            (any(r.tally(each).tried == r.run.items for r in records), each.made, each)
            for each in self.record.versions
            if each.name == judge.name and (not judge.version or each.made < judge.version.made)
        ]
        return self.judge(max(earlier)[2].fingerprint) if earlier else None

    def _agent(self, run: Run, judge: JudgeOnRun | None = None) -> list[_Result | None]:
        """None where the run has no such id. A changed output has no label, but maybe a verdict."""
        book, items = self.book, self.items[run]
        if not (book.settings.failing or book.settings.costs):
            return [None] * len(items)
        labelled = [
            truth.answer if item and (truth := book.truth(run, item.key)) else same and case.truth
            for item, same, case in zip(items, self.same[run], self.cases, strict=True)
        ]
        answers = [label or None for label in labelled]
        if judge and judge.version:
            said = book.verdicts(judge.version, run, items)
            answers = [label or each.answer for label, each in zip(answers, said, strict=True)]
        right = book.agent_right([item.record if item else {} for item in items], answers)
        return [(right[i], bool(labelled[i])) if item else None for i, item in enumerate(items)]

    def _agent_before(self, baseline: Run | None) -> tuple[str, list[bool | None]]:
        """By default as the file has it, else as in the latest earlier run that has a label."""
        if baseline is None and self.file:
            return self.file, [case.agent_right for case in self.cases]
        runs = [run for run in self.book.runs if self.run and run.key < self.run.key]
        found: list[tuple[Run, bool | None] | None] = [None] * len(self.cases)
        for run in [baseline] if baseline else runs:
            for place, stands in enumerate(self._agent(run)):
                if stands and stands[1]:
                    found[place] = run, stands[0]
        names = ", ".join(run.name for run in sorted({each[0] for each in found if each}))
        return names, [each[1] if each else None for each in found]

    def _members(self, judge: JudgeOnRun) -> list[judges.Judge]:
        """The models behind a judge or a panel, if it can be called today."""
        for panel in panels(self.study, self.question).values():
            if panel.fingerprint == judge.fingerprint:
                return list(panel.members.values())
        current = configured(self.study, self.question).values()
        return [each for each in current if each.fingerprint == judge.fingerprint][:1]

    def _taught(self, judge: JudgeOnRun) -> set[int]:
        """The cases whose answers the judge is given, as examples or in its prompt."""
        members = self._members(judge)
        examples = {
            self.book.content(dict(e.record)) for member in members for e in member.examples
        }
        texts = {
            place: [turn.content for turn in self.book.turns(case.item)]
            for place, case in enumerate(self.cases)
        }
        inside = pasted("\n".join(member.prompt for member in members), texts)
        return {*inside, *(i for i, content in enumerate(self.contents) if content in examples)}


def _named(judge: JudgeOnRun) -> str:
    return f"{judge.name} {judge.fingerprint[:8]}".strip()
