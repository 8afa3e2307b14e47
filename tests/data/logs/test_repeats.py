import pytest

from trueup.data.fields import snake
from trueup.data.logs.repeats import REPEAT_MARKS, repeated_input


def groups(records):
    names = [repeated_input(record) for record in records]
    return [name and names.index(name) + 1 for name in names]


def test_inspect_epochs(items):
    samples = [{"id": id, "epoch": epoch, "input": "Hi"} for epoch in (1, 2) for id in "ab"]
    assert groups(items({"eval": {"task": "t", "model": "m"}, "samples": samples})) == [1, 2, 1, 2]


def test_promptfoo_repeats(items):
    row = {"success": True, "prompt": {"raw": "Hi"}, "response": {"output": "Yes"}}
    rows = [
        row | {"testIdx": n, "vars": {"city": city, "__repeatIndex": n}}
        for n, city in enumerate(["Oslo", "Oslo", "Rome"])
    ]
    assert groups(items(rows)) == [1, 1, 3]


def test_langsmith_repetitions(items):
    run = {"run_type": "chain", "start_time": "1", "inputs": {"q": "Hi"}}
    runs = [run | {"id": str(n), "reference_example_id": e} for n, e in enumerate(["a", "a", None])]
    assert groups(items(runs)) == [1, 1, None]


def test_numbered_trials_of_a_task():
    trials = [{"task_id": 0, "trial": 0}, {"task_id": "0", "trial": 1}, {"task_id": 1, "trial": 0}]
    assert groups([*trials, {"task_id": 0}, {"trial": True}]) == [1, 1, 3, None, None]


@pytest.mark.parametrize(
    ("task", "counter"),
    [
        *[("Task ID", "Trial"), ("taskId", "trialIndex"), ("problem-id", "Attempt #")],
        *[("task", "rep"), ("Question", "seed"), ("task_id", "sample_idx"), ("Test case", "Try")],
        *[("qid", "retry"), ("Test Case", "Iteration"), ("problem", "replication")],
    ],
)
def test_repeats_under_other_names(task, counter):
    rows = [{task: name, counter: n} for n in range(2) for name in "ab"]
    assert groups(rows) == [1, 2, 1, 2]
    assert REPEAT_MARKS.fullmatch(snake(counter))


def test_a_category_is_no_input():
    assert groups([{"task": "math", "seed": 1}] * 2) == [None, None]
    assert groups([{"task": "math", "question": q, "trial": 1} for q in "aba"]) == [1, 2, 1]
