"""When should a sales agent hand a conversation to a person?

Reproduces the figures of Kapardhi Kannekanti's cost-aware-escalation-agent, from its 100 synthetic
cases with the author's labels, and adds their intervals.

    python examples/sales_escalation.py FOLDER

FOLDER must hold sales_escalation.csv and sales_escalation_costs.csv. They are the author's data and
are not part of this project: docs/measurements.md gives their sources and columns.
"""

import sys
from pathlib import Path

import pandas as pd

import trueup

FILES = ("sales_escalation.csv", "sales_escalation_costs.csv")
ESCALATE = ["escalate_notify", "escalate_pause"]


def analyse(folder):
    cases, costs = (pd.read_csv(folder / name) for name in FILES)
    cases = cases.set_index("id")
    # A state is how ready the buyer is, and whether the case needs a person.
    problem = {
        "costs": costs,
        "belief": {"readiness": "p_{}"},
        "human": {"readiness": "human_readiness", "needs_human": "human"},
        "forbid": {"answer": "no_direct_answer"},
    }
    policy = trueup.score_policy(cases, score="score_written", escalate=ESCALATE, **problem)
    written = trueup.calibration(cases.score_written, cases.human)
    # The paper recalibrates the score from digit logprobs: fitted on dev, and scored on test.
    digits = trueup.calibrate(cases, score="score_logprob", split="split", clip=0.02, **problem)
    return policy, written, digits


def shown(figure, places=2):
    return f"{figure.value:.{places}f} ({figure.low:.{places}f} to {figure.high:.{places}f})"


def main(folder):
    policy, written, digits = analyse(folder)
    print(policy, digits, sep="\n\n", end="\n\n")

    ours, rivals = policy.scores.policy, {rival.name: rival for rival in policy.scores.rivals}
    uniform, notify = rivals["uniform costs"], rivals["always escalate_notify"]
    threshold = next(t for t in policy.thresholds if t.given == "readiness = hot")
    raw, isotonic = digits.held_out["raw"], digits.held_out["isotonic"]
    before, after = (digits.decisions[0].held_out[method] for method in ("raw", "isotonic"))
    rows = [
        ("Mean cost", "1.72", shown(ours.cost)),
        ("  with uniform costs", "2.58", f"{shown(uniform.cost)}, {uniform.verdict}"),
        ("  always notifying", "1.74", f"{shown(notify.cost)}, {notify.verdict}"),
        ("Escalations", "43", policy.escalations),
        ("  their precision", "0.605", shown(ours.precision, 3)),
        ("  always notifying", "0.420", shown(notify.precision, 3)),
        ("ECE, written score", "0.142", shown(written.ece, 3)),
        ("Threshold", "3/13", f"{threshold.value:.4f}"),
        ("Test ECE", "0.1526", shown(raw.ece, 4)),
        ("  after isotonic", "0.0696", shown(isotonic.ece, 4)),
        ("Isotonic floor", "6/23", f"{isotonic.floor:.4f}"),
        ("  out of reach", "answer", ", ".join(lost.action for lost in after.unreachable)),
        ("Test cost", "1.40", shown(before.cost)),
        ("  after isotonic", "1.50", shown(after.cost)),
        ("  change", "+0.10", shown(after.change)),
    ]
    for name, paper, here in [("", "Paper", "Here"), *rows]:
        print(f"{name:22}{paper:8}{here}")
    print(
        "\nThe figures after isotonic differ by design. The paper puts one knot at the left edge of"
        "\neach block; this is standard isotonic regression, which is flat across the block."
    )


if __name__ == "__main__":
    if len(sys.argv) != 2 or not all(Path(sys.argv[1], name).is_file() for name in FILES):
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
