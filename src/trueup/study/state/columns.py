"""Moved to record.py. This goes when its last caller has moved."""

from trueup.study.state.record import QuestionRecord


def verdict_columns(study, question, run, judge, keys):  # type: ignore[no-untyped-def]
    return QuestionRecord(study, question, run).verdicts(judge).reindex(keys)
