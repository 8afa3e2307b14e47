"""What `check` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from trueup.core.results import Rendered
from trueup.validation.gates.thresholds import Gate, Status

_EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}


@dataclass(frozen=True)
class Check(Rendered):
    """The result of `check`.

    Attributes:
        status: the worst result of any gate: "fail", then "inconclusive", then "pass".
        exit_code: the command's, for that status.
        gates: a `Gate` for each threshold and limit.
        labels_needed: by run, the most further labels that any inconclusive gate asks for.
        next: commands that get those labels.
        judges, labels, positive: by question, what the figures rest on.
        carried: of `labels`: from other runs.
        borrowed: the run whose TPR and TNR are assumed to hold.
        commit: git's, when the run was added.
    """

    run: str
    status: Status
    exit_code: int
    gates: tuple[Gate, ...]
    labels_needed: dict[str, int]
    next: tuple[str, ...]
    judges: dict[str, str]
    labels: dict[str, int]
    positive: dict[str, tuple[str, ...]]
    carried: dict[str, int] = field(default_factory=dict)
    borrowed: str | None = None
    commit: str | None = None

    @classmethod
    def of(
        cls,
        run: str,
        gates: Sequence[Gate],
        steps: Sequence[str],
        judges: dict[str, str],
        labels: dict[str, int],
        positive: dict[str, tuple[str, ...]],
    ) -> "Check":
        order: tuple[Status, ...] = ("fail", "inconclusive", "pass")
        status = min((gate.status for gate in gates), key=order.index)
        runs = dict.fromkeys(name for gate in gates for name in gate.labels_needed)
        needed = {name: max(gate.labels_needed.get(name, 0) for gate in gates) for name in runs}
        code = _EXIT_CODES[status]
        return cls(run, status, code, tuple(gates), needed, tuple(steps), judges, labels, positive)
