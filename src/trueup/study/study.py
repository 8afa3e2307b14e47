"""`trueup.Study`: whatever the command line does, from Python."""

from typing import Self

from trueup.study import (
    adding,
    calibrating,
    cases,
    checking,
    comparing,
    deciding,
    demo,
    exchange,
    exporting,
    history,
    judging,
    mistakes,
    planning,
    probing,
    reporting,
    review,
    sampling,
    starting,
    status,
    truth,
)
from trueup.study.workspace import StrPath, Workspace


class Study(Workspace):
    """A study's folder. Each method is the command of the same name, and returns its result."""

    @classmethod
    def init(cls, path: StrPath, *, model: str = starting.MODEL, rubric: str = "general") -> Self:
        """Make a new study with a commented trueup.toml and a starter prompt."""
        starting.init(path, model=model, rubric=rubric)
        return cls(path)

    simulate_labels = demo.simulate_labels
    demo = staticmethod(demo.demo)
    add = adding.add
    judge = judging.judge
    sample = sampling.sample
    studio = exchange.studio
    push = exchange.push
    pull = exchange.pull
    label = exchange.label
    review = review.review
    keep_labels = truth.keep_labels
    disagreements = mistakes.disagreements
    status = status.status
    report = reporting.report
    export = exporting.export
    table = exporting.table
    plan = planning.plan
    compare = comparing.compare
    check = checking.check
    calibrate = calibrating.calibrate
    decide = deciding.decide
    probe = probing.probe
    cases = cases.cases
    history = history.history
