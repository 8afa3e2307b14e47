"""`check`: the gate for CI."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from trueup.core.combinations import Refused
from trueup.core.errors import InputError
from trueup.core.questions import Question
from trueup.core.results import Estimate
from trueup.data.store.items import Run
from trueup.report.format import count
from trueup.results.check import Check
from trueup.study.commands.compare import analyse_runs
from trueup.study.settings import FILE, MAIN
from trueup.study.state.about import with_about
from trueup.study.state.agent_files import commit_of, outdated
from trueup.study.state.audits import audited, overdue
from trueup.study.state.case_scores import Replay
from trueup.study.state.cases import CaseBook
from trueup.study.state.check_times import looks
from trueup.study.state.gate_keys import limited, priced, wanted_gates
from trueup.study.state.judge_samples import progress
from trueup.study.state.labels import set_aside
from trueup.study.state.leakage.seen import labelled_test_items
from trueup.study.state.question_data import read_question_data
from trueup.study.state.question_table import QuestionTable, question_table, question_tables
from trueup.study.workspace import Pool, Workspace, runs_in
from trueup.validation.compare.paired import COST, FIRST_LABELS, ComparedRun, Contrast
from trueup.validation.compare.uncorrected import BorrowedContrast, JudgeContrast
from trueup.validation.engine.analysis import Analysis, analyse, analyse_readings, analyse_table
from trueup.validation.engine.question import read
from trueup.validation.engine.rogan_gladen import Borrowed
from trueup.validation.gates.judge_change import better_than_chance, on_judge_change, record
from trueup.validation.gates.repeated_checks import Looks
from trueup.validation.gates.thresholds import DRAWS, Gate, described, on_change, on_limits, on_run
from trueup.validation.validate.all_any import needs_whole_clusters
from trueup.validation.validate.notes import carried_labels

_UNGRADED = "The judge has not graded every case: run `trueup cases --replay`."


def check(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    baseline: str | None = None,
    borrow: str | None = None,
    judge_only: bool = False,
) -> Check:
    """Check a run against the thresholds and limits in trueup.toml.

    `baseline` replaces the run named there. `borrow` names a run whose TPR and TNR are assumed to
    hold for this one, which has no labels of its own. `judge_only` keeps just the gates on the
    judge's own change. It calls no judge, records nothing, and has no seed to try again with.
    """
    chosen, questions = study.pool(run), study.questions(question)
    if run is None:
        chosen = Pool.of(study.store.items.runs()[-study.settings.check.window :])
    name = study.settings.check.baseline if baseline is None else baseline
    earlier = None if name is None else study.pool(name)
    lender = None if borrow is None else study.pool(borrow)
    given = {asked.name: study.settings.questions[asked.name] for asked in questions}
    wanted = wanted_gates(study.settings, list(given), earlier and earlier.name)
    capped = [name for name, each in given.items() if limited(each)]
    if judge_only:
        wanted, capped = [gate for gate in wanted if gate.uncorrected], []
    if not (wanted or capped):
        example = "min_tpr = 0.8" if questions[0].positive else "min_mean = 3"
        example = "max_judge_rise = 0.03" if judge_only else example
        raise InputError(
            f"{FILE} has no threshold to check. Add a [check] table, such as {example}."
        )
    needed = {*capped, *(name for gate in wanted for name in _questions(study, gate))}
    questions = [asked for asked in questions if asked.name in needed]
    with study.store.db.reading():
        checker = _Checker(study, chosen, earlier, questions, judge, lender)
        gates = [checker.settle(gate) for gate in wanted]
        gates += [gate for name in capped for gate in checker.limits(name)]
        judges = {
            name: f"{each.judge.name} {each.judge.fingerprint[:8]}".strip()
            for name, each in checker.tables.items()
        }
        labels = {name: each.labels for name, each in checker.analyses.items()}
        positive = {asked.name: asked.positive for asked in questions}
        made = Check.of(chosen.name, gates, checker.next(gates), judges, labels, positive)
        carried = {name: carried_labels(each)[0] for name, each in checker.analyses.items()}
        made = replace(made, carried=carried, borrowed=lender and lender.name)
        made = replace(made, commit=commit_of(study, chosen))
        return with_about(
            made, (run[q.name] for run in checker.records.values() for q in questions)
        )


def _questions(study: Workspace, gate: Gate) -> list[str]:
    """Those whose labels a gate rests on."""
    if gate.question:
        return [gate.question]
    return [name for name, each in study.settings.questions.items() if gate.name or priced(each)]


def _to_grade(own: QuestionTable) -> str:
    """The step that gives a run its verdicts: on the judge's sample, if that is unfinished."""
    name = own.record.run.name
    sampled = progress(own.record, own.judge.version, own.usable.batches)
    reason, command = f"The current judge has not graded {name}", "judge"
    if sampled and not sampled.finished:
        reason, command = f"The judge has not finished its sample of {name}", sampled.command
    return f"{reason}: run `trueup {command} --run {shlex.quote(name)}`."


class _Checker:
    """Measures the gates on one run."""

    def __init__(
        self,
        study: Workspace,
        run: Run,
        baseline: Run | None,
        questions: Sequence[Question],
        judge: str | None,
        lender: Run | None,
    ) -> None:
        self.lender = lender
        self.against: set[str] = set()  # the figures in whose change unchanged items cancel
        self.study, self.run, self.baseline, self.judge = study, run, baseline, judge
        self.records = {
            each: {r.question.name: r for r in read_question_data(study, each, study.questions())}
            for each in filter(None, (run, baseline, lender))
        }
        own = [self.records[run][asked.name] for asked in questions]
        self.tables = {t.question.name: t for t in question_tables(own, judge)}
        readings = [read(each.table, borrow=self._borrowed(each)) for each in self.tables.values()]
        found = analyse_readings(readings, pair=True, draws=DRAWS)
        self.analyses = dict(zip(self.tables, found, strict=True))
        self.outdated = outdated(study, run)
        self.stale = {
            name: self.outdated or self._stale(each, self.analyses[name])
            for name, each in self.tables.items()
        }
        self.looks, self.audits = cache(self._looks), cache(self._audits)
        self.compared, self.contrast = cache(self._compared), cache(self._contrast)

    def settle(self, gate: Gate) -> Gate:
        if gate.key == "max_broken":
            return replace(gate, reason=self.outdated) if self.outdated else self._broken(gate)
        names = _questions(self.study, gate)
        own = ComparedRun.run(self.run.name, [self.analyses[name] for name in names])
        gate = described(gate, own) if gate.name else gate
        if reason := next(filter(None, (self.stale[name] for name in names)), ""):
            return replace(gate, reason=reason)
        if gate.baseline == self.run.name:
            return replace(gate, reason="This run is the baseline itself: add the new run.")
        if gate.baseline and self.baseline and {*runs_in(self.run)} & {*runs_in(self.baseline)}:
            reason = "The baseline shares a run with what is checked, which would hide a change."
            return replace(gate, reason=f"{reason} Name only earlier runs as the baseline.")
        if gate.uncorrected:
            return self._on_judge(gate, names)
        runs = [self.baseline] * bool(gate.baseline) + [self.lender or self.run]
        both = self.contrast(gate.question) if gate.baseline else None
        cancels = bool(both and both.cancels(gate.on))
        # Carried labels play no part in a difference in which their items cancel.
        carried = not cancels or bool(both and gate.on == COST and both.stakes_differ)
        looked = Looks.together(self.looks(name, run, carried) for name in names for run in runs)
        if cancels:
            self.against.add(gate.on)
        try:
            if both and cancels:
                return on_change(gate, both, looked)
            gate = on_change(gate, both, looked) if both else on_run(gate, own, looked)
            return self._explained(gate, names, both)
        except InputError as error:  # labels of a design that cannot give this figure
            return replace(gate, reason=str(error))

    def _on_judge(self, gate: Gate, names: Sequence[str]) -> Gate:
        assert self.baseline
        for run in (self.run, self.baseline):
            if reason := self._ungraded(run, names):
                return replace(gate, reason=reason)
        old, new = self.compared(gate.question)  # the judge's word needs no borrowed accuracy
        records = (self.records[run][name] for run in (self.baseline, self.run) for name in names)
        hidden = {str(r.items.ids[item]) for r in records for item in labelled_test_items(r)}
        gate = described(gate, new) if gate.name else gate
        gate = on_judge_change(gate, JudgeContrast(old, new), hidden)
        tables, audits = self.audits(gate.question)
        if gate.change:
            whole = [a for a in audits if not self._ungraded(self.study.run(a.name), names)]
            gate = replace(gate, change=replace(gate.change, record=record(gate.on, whole)))
        for place, asked in enumerate(self.study.questions(gate.question)):
            if asked.name not in names:
                continue
            if not better_than_chance([each.analyses[place] for each in audits]):
                run, reason = self.baseline, "No labels show that the judge is better than chance."
            elif gate.status == "fail" or not (
                reason := overdue(self.study, run := self.run, [own[place] for own in tables])
            ):
                continue
            labels = next((each.labels for each in audits if each.name == run.name), 0)
            needed = {run.name: more} if (more := min(FIRST_LABELS, run.items - labels)) else {}
            return replace(gate, status="inconclusive", reason=reason, labels_needed=needed)
        return gate

    def _ungraded(self, run: Run, names: Sequence[str]) -> str:
        """What to do, unless the checked judges graded all of the run, or a random sample."""
        questions = [self.tables[name].question for name in names]
        for each in question_tables(read_question_data(self.study, run, questions), self.judge):
            sampled = each.table.sample.judged and not each.table.spec.trial
            same = each.judge.fingerprint == self.tables[each.question.name].judge.fingerprint
            if not (same and (sampled or each.judge.tally.tried >= run.items)):
                return _to_grade(each)
        return ""

    def _audits(self, question: str | None) -> tuple[list[list[QuestionTable]], list[ComparedRun]]:
        tables = audited(self.study, question, self.judge, self.tables)
        records = [[each.record for each in own] for own in tables]
        return tables, analyse_runs(records, self.judge) if records else []

    def limits(self, name: str) -> Iterator[Gate]:
        own = ComparedRun.run(self.run.name, [self.analyses[name]])
        reason, prices = self.stale[name], own.prices[0]
        if not reason:
            try:
                gates = list(on_limits(name, own, self.looks(name, self.lender or self.run)))
            except InputError as error:  # labels of a design that cannot give this figure
                reason = str(error)
            else:
                return (self._explained(gate, [name]) for gate in gates)
        limits = prices.limits if prices else ()
        return (Gate(name, "limit", p.cell.limit or 0, p.name, reason=reason) for p in limits)

    def _explained(self, gate: Gate, names: Sequence[str], both: Contrast | None = None) -> Gate:
        """An open gate, if what it lacks is a first sample of some items."""
        if gate.status != "inconclusive":
            return gate
        runs = {self.run.name: [self.analyses[name] for name in names]}
        if both:
            runs[both.baseline.name] = list(both.baseline.analyses)
        guessed = gate.estimate and gate.reason  # its number of labels is no plan
        for run, own in runs.items():
            uncovered = max(each.design.not_sampled for each in own)
            items = f"{count(uncovered, 'item')} of {run}"
            carried, _, worn = map(any, zip(*map(carried_labels, own), strict=True))
            first = (carried and run == self.run.name) or (guessed and uncovered >= FIRST_LABELS)
            if self.lender:
                reason = "The borrowed TPR and TNR do not settle it. Label a sample of this run."
            elif not uncovered or (gate.labels_needed and not first):
                continue
            elif worn:
                reason = "Carried labels are worn out: too many versions were judged on them."
            elif carried:
                reason = f"The carried labels do not cover {items}, which could tip it."
            else:
                reason = f"No sample covers {items}, which could tip it."
            needed = {run: min(FIRST_LABELS, uncovered)}
            return replace(gate, reason=reason, labels_needed=needed, chance=1.0)
        return gate

    def _borrowed(self, own: QuestionTable) -> Borrowed | None:
        if self.lender is None:
            return None
        if own.judge.version is None:
            raise InputError("The run has no verdicts to correct. Run `trueup judge` first.")
        record = self.records[self.lender][own.question.name]
        table = question_table(record, own.judge.fingerprint)
        found = analyse_table(table.table, draws=DRAWS)
        if "tpr" not in found.figures:
            raise Refused.SCORE_WITH_KNOWN_ACCURACY.error("`borrow` (--borrow)")
        if not (found.draws("tpr").supported and found.draws("tnr").supported):
            raise InputError(
                f"The run {self.lender.name!r} has no TPR and TNR of this judge to lend. Name a "
                "run that the judge has graded, and that has labels of both kinds."
            )
        return Borrowed(found.answers.positives, found.draws("tpr"), found.draws("tnr"))

    def next(self, gates: Sequence[Gate]) -> list[str]:
        """What to do about the gates that labels would settle."""
        steps = []
        if self.against and self.baseline:
            paired = [g for g in gates if g.baseline and g.on in self.against and not g.uncorrected]
            more = max(sum(gate.labels_needed.values()) for gate in paired)
            runs = [self.run, self.baseline]
            waiting = max(self.looks(name, run).waiting for name in self.tables for run in runs)
            new, old = (shlex.quote(run.name) for run in runs)
            if more and waiting:
                steps.append(f"trueup pull  # first: a round lacks {waiting} labels")
            elif more:
                steps.append(f"trueup sample {more} --run {new} --against {old}")
            gates = [gate for gate in gates if gate not in paired]
        for run in filter(None, dict.fromkeys([self.run, self.baseline])):
            if not (more := max((g.labels_needed.get(run.name, 0) for g in gates), default=0)):
                continue
            option = f"--run {shlex.quote(run.name)}"
            looked = Looks.together(self.looks(name, run) for name in self.tables)
            if looked.waiting:
                steps.append(
                    f"trueup pull {option}  # first: a round lacks {looked.waiting} labels"
                )
            elif self._by_truth(run):  # a random sample would replace those labels
                how = "--human COL --sampling HOW"
                steps.append(f"trueup add FILE {option} {how}  # {more} more, chosen as before")
            else:
                whole = any(
                    needs_whole_clusters(g.on) and run.name in g.labels_needed
                    for g in gates
                    if g.name
                )
                steps.append(f"trueup sample {more} {option}{' --whole-clusters' if whole else ''}")
        return steps

    def _looks(self, name: str, run: Run, carried: bool = True) -> Looks:
        return looks(self.records[run][name], carried)

    def _by_truth(self, run: Run) -> bool:
        """Whether all the run's labels that count were chosen by truth."""
        records = [self.records[run][name] for name in self.tables]
        chosen = {batch.sampling for record in records for batch in record.declared.values()}
        return chosen - {"hand-picked"} == {"by-truth"} and not records[0].items.rounds

    def _compared(self, question: str | None) -> list[ComparedRun]:
        assert self.baseline
        names = [asked.name for asked in self.study.questions(question)]
        runs = [[self.records[run][name] for name in names] for run in (self.baseline, self.run)]
        return analyse_runs(runs, self.judge, draws=DRAWS)

    def _contrast(self, question: str | None) -> Contrast:
        assert self.baseline
        names = [asked.name for asked in self.study.questions(question)]
        base, own = self.compared(question)
        if self.lender:
            analyses = [
                analyse(self.analyses[name].reading, each.bootstrap)
                if name in self.analyses
                else each
                for name, each in zip(names, own.analyses, strict=True)
            ]
            own = replace(own, analyses=analyses, held=None)
            # A baseline with other labels than the lender's is corrected by its own.
            alone = runs_in(self.lender) == runs_in(self.baseline) or not base.labels
            if alone and not self._ungraded(self.baseline, [n for n in names if n in self.tables]):
                return BorrowedContrast(base, own)
        return Contrast(base, own)

    def _substitute(self, own: QuestionTable) -> bool:
        """Whether another judge's verdicts are in use only because the main one's are missing."""
        past = own.record.versions
        return not self.judge and own.judge.name != MAIN and any(v.name == MAIN for v in past)

    def _stale(self, own: QuestionTable, analysis: Analysis) -> str:
        """Why the question's figures are not those of the current judge and question, if so."""
        if not own.usable.truths and set_aside(self.study, own.question):
            return "The question was reworded. If it means the same, run `trueup keep-labels`."
        if own.judge.version is None and not own.record.settings.lineup:
            return ""  # there is no judge to wait for, and labels alone decide
        sampled = progress(own.record, own.judge.version, own.usable.batches)
        if sampled and not sampled.finished:
            return _to_grade(own)
        whole = bool(sampled) or own.judge.tally.tried >= self.run.items
        if analysis.reading.trial and not sampled:
            whole = bool((analysis.answers.verdict[analysis.design.rows] >= 0).all())
        return _to_grade(own) if self._substitute(own) or not whole else ""

    def _broken(self, gate: Gate) -> Gate:
        """It returns only counts, so no label is shown beside a verdict."""
        own, file = self.tables[str(gate.question)], self.study.settings.check.cases
        book = CaseBook(self.study, own.question)
        kept = book.read(self.study.path / file) if file else book.cases
        # A case is one id, so of pooled runs it is looked up in the latest.
        baseline = runs_in(self.baseline)[-1] if self.baseline and not file else None
        replay = Replay(book, kept, runs_in(self.run)[-1], file or "")
        judge = replay.judge(MAIN) if self._substitute(own) else own.judge
        cases = replay.scored(judge, None, baseline).cases
        outcomes = [list(filter(None, (case.judge, case.agent))) for case in cases]
        if not cases:
            return replace(gate, reason="There is no case yet. Cases come from labels.")
        if all(case.judge.now is None for case in cases):
            return replace(gate, reason=_UNGRADED)
        if all(each.before is None for pair in outcomes for each in pair):
            reason = (
                "No case has an earlier judge or run to compare with. Run `trueup cases --export "
                'cases.jsonl`, and set cases = "cases.jsonl" under [check].'
            )
            return replace(gate, reason=reason)
        were_right = [[each for each in pair if each.before] for pair in outcomes]
        least = sum(any(e.now is False and e.labelled for e in pair) for pair in were_right)
        most = sum(any(not (e.now and e.labelled) for e in pair) for pair in were_right)
        gate = replace(gate, estimate=Estimate(least, least, most))
        if not least <= gate.threshold < most:
            return replace(gate, status="pass" if most <= gate.threshold else "fail")
        if any(case.judge.before and case.judge.now is None for case in cases):
            return replace(gate, reason=_UNGRADED)
        reason = (
            "The run changed the output of cases that were right. Label them, and add the "
            "labels with `trueup add --sampling hand-picked`. `trueup cases` lists them."
        )
        return replace(gate, reason=reason)
