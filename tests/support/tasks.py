"""Studies whose items are the criteria, or the trials, of tasks."""

import numpy as np
import pandas as pd

from support.studies import add, make_study

SETTINGS = """
[items]
id = "id"
show = ["transcript", "criterion"]
cluster = "task"

[questions.met]
ask = "Is the criterion met?"
"""
ANSWERS = 'answers = ["yes", "no"]\npositive = "yes"\n'
POINTS = 'points = "points"\n'


def criteria(tasks=60, seed=0, skill=0.7):
    """Four to a task. The rubrics are the same for any seed."""
    rng, task = np.random.default_rng(seed), np.repeat(np.arange(tasks), 4)
    points = np.tile([8, 3, 1, -4], tasks)
    truth = rng.random(len(task)) < np.where(points > 0, skill, 1 - skill)
    said = truth ^ (rng.random(len(task)) < 0.1)
    return pd.DataFrame(
        {
            "id": [f"c{n}" for n in range(len(task))],
            "task": task,
            "transcript": [f"Reply {seed} to task {t}." for t in task],
            "criterion": [f"Criterion c{n}." for n in range(len(task))],
            "points": points,
            "gpt": np.where(said, "yes", "no"),
            "truth": np.where(truth, "yes", "no"),
        }
    )


def true_points(frame):
    return ((frame.truth == "yes") * frame.points).sum() / frame.points.clip(0).sum()


def rubric_study(folder, frame, more=ANSWERS + POINTS, **options):
    study = make_study(folder, more, SETTINGS, **options)
    add(study, frame, judge="gpt")
    return study
