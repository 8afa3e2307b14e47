"""`init --from` fits a study to a file, and never shows a label or a verdict."""

import json
import tomllib

import pandas as pd
import pytest
from support.studies import invoke

from trueup import InputError, Study
from trueup.study.commands.init import MODELS, init

ASK = "Is the reply right?"
CHAT = [{"role": "user", "content": "Where is it?"}, {"role": "assistant", "content": "In Rome."}]


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for key in MODELS:
        monkeypatch.delenv(key, raising=False)


def rows(count=30, **columns):
    """Each column is a list of values, which repeat."""
    own = [
        {"input": f"Where is order number {n}?", "output": f"It left on day {n}."}
        for n in range(count)
    ]
    more = [{name: v[n % len(v)] for name, v in columns.items()} for n in range(count)]
    return [
        {k: v for k, v in (a | b).items() if v is not None} for a, b in zip(own, more, strict=True)
    ]


def fitted(folder, records, **options):
    (file := folder / "log.jsonl").write_text("\n".join(map(json.dumps, records)))
    return init(folder / "study", from_file=file, ask=ASK, **options)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("label", ["right", "wrong"]),
        ("Human Answer", ["yes", "no"]),
        ("answer", ["yes", "no"]),
        ("judgeResponse", ["The reply is right and helps the customer a great deal."]),
        ("gpt4", ["Yes, the reply gives the day on which it left.", "No. It is made up."]),
        ("expected_label", ["refund the customer in full at once"]),
        ("expected", ["pass", "fail"]),
        ("reviewer_notes", ["This one is wrong because the order never left at all."]),
        ("Anmerkung", ["Die Antwort ist falsch, weil das Paket nie verschickt wurde.", None, None]),
        ("Begründung", ["Die Antwort ist falsch, weil das Paket nie verschickt wurde."]),
        ("notes", ["This one is wrong because the order never left at all."]),
        ("user_intent", ["billing", "shipping"]),
        ("result", [1, 0]),
        ("answer_1", [1, 0]),
        ("prediction", ["1", "0"]),
        ("expected_answer", [1, 0]),
        ("target", [1, 2, 5]),
        ("gold", [n / 30 for n in range(30)]),
        ("llm_response", ["Yes, the reply gives the day on which it left.", "No. It is made up."]),
        ("context", [[{"text": "Orders leave daily.", "label": "supports"}]]),
        ("model", ["a very good model that we all like a lot"]),
    ],
)
def test_a_column_that_may_tell_the_answer_is_not_shown(tmp_path, name, values):
    assert fitted(tmp_path, rows(**{name: values})).show == ("input", "output")


def test_a_reference_that_is_a_number_is_shown(tmp_path):
    assert "target" in fitted(tmp_path, rows(target=[*range(30)])).show


def test_it_says_which_edit_names_the_failing_answer(tmp_path):
    assert 'remove the # before `failing = "no"`' in " ".join(str(fitted(tmp_path, rows())).split())
    settings = tmp_path / "study" / "trueup.toml"
    settings.write_text(settings.read_text().replace("# failing", "failing"))
    assert [*Study(tmp_path / "study").settings.questions["outcome"].failing] == ["no"]


def test_a_label_inside_an_object_is_not_shown_with_it(tmp_path):
    done = fitted(tmp_path, rows(output=[{"text": "It left on Monday.", "is_correct": True}]))
    assert done.show == ("input", "output.text")


def test_an_agents_own_yes_or_no_and_text_under_other_names_are_shown(tmp_path):
    asked = ["注文した商品はいつ届きますか。まだ届いていません。"]
    done = fitted(tmp_path, rows(input=[None], 質問=asked, output=["yes", "no"]))
    assert set(done.show) == {"質問", "output"}


def test_a_remark_is_shown_only_where_it_is_the_item(tmp_path):
    review = ["The parcel came late, and the box was open at one end."]
    given = rows(input=[None], output=[None], review=review, model_answer=["no"], answer=["yes"])
    assert fitted(tmp_path, given).show == ("review", "model_answer")


def test_beside_a_transcript_only_what_it_lacks_is_shown(tmp_path):
    given = rows(messages=[CHAT], input=["Where is it?"], output=["In Rome."], context=["A map"])
    assert fitted(tmp_path, given).show == ("messages", "context")


def test_ids_clusters_and_runs_are_read_from_every_row(tmp_path):
    ids, sessions = [*range(400)], [f"s{n // 2}" for n in range(800)]
    given = rows(800, id=ids, sessionId=sessions, task=["a", "b"], model=["x"] * 400 + ["y"] * 400)
    done = fitted(tmp_path, given)
    assert (done.id, done.runs_by, done.cluster) == ("id", "model", "sessionId")
    assert [(run.run, run.items) for run in done.added.runs] == [("x", 400), ("y", 400)]
    assert Study(tmp_path / "study").add(tmp_path / "log.jsonl").present == 800  # as `audit` does


def test_an_id_that_repeats_is_a_cluster_and_a_category_is_not(tmp_path):
    done = fitted(tmp_path, rows(90, id=[*range(30)], task=["a", "b"]))
    assert (done.id, done.cluster, done.added.items) == (None, "id", 90)


def test_verdicts_come_with_later_files_too_and_labels_never(tmp_path):
    scores = [{"rubric": {"value": "C"}, "latency": {"value": True}}]
    done = fitted(tmp_path, rows(scores=scores, human=["yes"]))
    assert (done.verdicts, done.added.verdicts, done.added.labels) == (("scores.rubric",), 30, 0)
    study = Study(tmp_path / "study")
    later = pd.DataFrame(rows(scores=[{"rubric": {"value": "I"}}]))
    assert study.add(later, run="later").verdicts == 30
    assert study.add(pd.DataFrame(rows()), run="unscored").verdicts == 0


@pytest.mark.parametrize("key", [None, *MODELS])
def test_the_model_is_that_of_the_key(tmp_path, monkeypatch, key):
    if key:
        monkeypatch.setenv(key, "secret-value")
    done = fitted(tmp_path, rows())
    written = (tmp_path / "study" / "trueup.toml").read_text()
    assert tomllib.loads(written)["questions"]["outcome"].get("model") == MODELS.get(key)
    assert "secret-value" not in written + str(done) + done.to_json()


def test_a_refused_file_leaves_no_study(tmp_path):
    with pytest.raises(InputError, match="row 31"):
        fitted(tmp_path, [*rows(), {"input": " ", "output": "", "x": 1}])
    with pytest.raises(InputError, match="no column holds text"):
        fitted(tmp_path, [{"judge": 1, "human": 0}])
    assert not (tmp_path / "study").exists()


def test_the_command_says_what_it_chose(tmp_path):
    pd.DataFrame(rows(verdict=["PASS", "fail"])).to_csv(tmp_path / "v1.csv", index=False)
    ask = 'Is "$model" right?'
    said = invoke(tmp_path, "init", ".", "--from", "v1.csv", "--ask", ask).stdout
    for words in ("pass=yes", "output: It left on day 0.", "30 items and 30 verdicts", ask):
        assert words in said
    assert Study(tmp_path).question().ask == ask


SHARED = {  # the shown columns, the cluster, and the first column of verdicts
    "data/conala.csv": ("intent reference output", None, None),
    "data/devai.csv": ("task criteria", "task", "judge_agent"),
    "data/nq301.csv": ("question gold_answers answer", "question_id", "judge_gpt4"),
    "formats/inspect_model_graded.json": ("messages target", None, "scores.model_graded_fact"),
    "formats/inspect_popularity.eval": ("messages", None, None),
    "formats/inspect_tool_calls.json": ("messages", None, "scores.includes"),
    "formats/label_studio_chat.json": ("messages", None, None),
    "formats/label_studio_chat.min.json": ("messages", None, None),
    "formats/label_studio_edge_cases.json": ("messages rubric", None, None),
    "formats/label_studio_edge_cases.min.json": ("messages rubric", None, None),
    "formats/label_studio_qa.json": ("question answer", None, None),
    "formats/langfuse_trace.json": ("messages", None, None),
    "formats/langsmith_runs.jsonl": ("messages", None, None),
    "formats/openai_chat_tool_calls.jsonl": ("messages", None, "reward"),
    "formats/otel_genai_tempo.json": ("messages", None, None),
    "formats/promptfoo_results.json": ("messages", "test", "scores.llm-rubric"),
}


@pytest.mark.parametrize("name", SHARED)
def test_real_files_work_with_no_edit(tmp_path, shared, name):
    done = init(tmp_path, from_file=shared / name, ask=ASK)
    assert (" ".join(done.show), done.cluster, next(iter(done.verdicts), None)) == SHARED[name]
    assert done.id == "id" and Study(tmp_path).sample(1).ids


@pytest.mark.parametrize(("limit", "code"), [(0.6, 0), (0.02, 1)])
def test_with_no_key_labels_alone_settle_a_gate(tmp_path, limit, code):
    fitted(tmp_path, rows(300))
    with (tmp_path / "study" / "trueup.toml").open("a") as file:
        file.write(f"[labels]\nsecond_opinions = false\n[check]\nmax_rate = {limit}\n")
    ids = (study := Study(tmp_path / "study")).sample(100).ids
    study.label({id: "no" if n % 4 else "yes" for n, id in enumerate(ids)}, annotator="simulated")
    assert study.report().questions["outcome"].result.rate.value == pytest.approx(0.25, abs=0.02)
    assert study.check().exit_code == code


def test_a_chat_logs_own_id_is_taken_before_one_made_from_its_content(tmp_path):
    chats = [[CHAT[0], {"role": "assistant", "content": f"On shelf {n}."}] for n in range(30)]
    records = [{"case_id": f"c{n}", "messages": chat} for n, chat in enumerate(chats)]
    assert fitted(tmp_path, records).id == "case_id"
