import pytest

from trueup.core.errors import InputError
from trueup.data.files import read_rows, read_table

CHAT = [{"role": "user", "content": "Q"}, {"role": "assistant", "content": "A"}]
ROWS = [{"id": n, "text": "T"} for n in "ab"]
TASKS = [{"id": n} for n in range(5)]


def ids(path, *columns):
    return [record["id"] for _, record in read_rows(path, columns=["id", *columns])]


@pytest.mark.parametrize(
    "document",
    [
        {"version": 1, "tasks": TASKS, "episodes": ROWS},
        {"id": "run-7", "results": ROWS},
        {"results": TASKS, "run": {"name": "r", "outputs": ROWS}},
    ],
)
def test_the_items_are_the_list_that_has_the_columns(save, document):
    path = save(document, "log.json")
    assert ids(path, "text") == list(read_table(path, ["id", "text"])["id"]) == ["a", "b"]


def test_a_log_is_chosen_over_a_longer_list(save, items):
    runs = [{"id": "s", "messages": CHAT}]
    assert [item["id"] for item in items({"tasks": TASKS, "simulations": runs})] == ["s"]


def test_helm_requests_and_completions(items):
    state = {"request": {"model": "m", "prompt": "Q"}, "result": {"completions": [{"text": "A"}]}}
    [item] = items({"adapter_spec": {"model": "m"}, "request_states": [state]})
    assert item["messages"] == CHAT


def test_an_item_with_a_list_of_its_own_stays_one(save):
    assert ids(save({"id": "x", "text": "T", "sources": ROWS}, "one.json"), "text") == ["x"]


def test_two_lists_of_items_are_refused(save):
    with pytest.raises(InputError, match="under 'train' and 'test'"):
        ids(save({"train": ROWS, "test": ROWS}, "both.json"), "text")
