"""`trueup.Study`: whatever the command line does, from Python."""

from typing import Self

from trueup.study.commands import add as adding
from trueup.study.commands import calibrate as calibrating
from trueup.study.commands import cases, demo, history, review, status
from trueup.study.commands import check as checking
from trueup.study.commands import compare as comparing
from trueup.study.commands import decide as deciding
from trueup.study.commands import disagreements as mistakes
from trueup.study.commands import export as exporting
from trueup.study.commands import init as starting
from trueup.study.commands import judge as judging
from trueup.study.commands import plan as planning
from trueup.study.commands import probe as probing
from trueup.study.commands import push_pull as exchange
from trueup.study.commands import report as reporting
from trueup.study.commands import sample as sampling
from trueup.study.state import labels as truth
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
