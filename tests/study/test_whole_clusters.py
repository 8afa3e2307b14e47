import pytest
from support.studies import SETTINGS, invoke, items, label, make_study, printed

CLUSTERED = SETTINGS.replace("[items]", '[items]\ncluster = "task"')
RUDE = '[questions.rude]\nask = "Is it rude?"\nanswers = ["yes", "no"]\npositive = "yes"\n'


@pytest.mark.slow
def test_a_study_gives_all_and_any_over_its_questions_and_then_its_clusters(tmp_path):
    study = make_study(tmp_path, RUDE, CLUSTERED)
    frame, other = items(300), items(300, seed=1)
    frame = frame.assign(task=frame.index // 3, gpt2=other.gpt, truth2=other.truth)
    study.add(frame, run="w", question="bad", judge="gpt")
    study.add(frame, run="w", question="rude", judge="gpt2")

    def answer(ids):
        label(study, frame, ids, question="bad")
        label(study, frame, ids, column="truth2", question="rude")

    answer(study.sample(60).ids)
    report = study.report(html=None)
    assert report.total.per_item.any.low < 0.51 < report.total.per_item.any.high
    assert report.total.per_cluster is None and "--whole-clusters" not in str(report)

    answer(printed(tmp_path, "sample", 90, "--whole-clusters")["ids"])
    report = study.report(html=None)
    found = report.questions["bad"].result.per_cluster
    assert found.labelled > 30 and found.any.low < 1 - 0.7**3 < found.any.high
    assert report.total.per_cluster.labelled == found.labelled
    assert {"per_cluster.all", "total.per_item.any"} <= set(report.to_frame().figure)


def test_a_study_without_clusters_says_where_to_name_them(tmp_path):
    make_study(tmp_path).add(items(50), run="w", judge="gpt")
    ended = invoke(tmp_path, "sample", 10, "--whole-clusters")
    assert ended.returncode and "trueup.toml" in ended.stderr


def test_a_file_may_hold_several_questions(tmp_path):
    frame, other = items(50), items(50, seed=1)
    frame.assign(gpt2=other.gpt, truth2=other.truth).to_csv(tmp_path / "both.csv")
    columns = "--judge gpt --human truth --judge gpt2 --human truth2 --positive yes"
    found = printed(tmp_path, "validate", "both.csv", *columns.split())["per_item"]
    both = (frame.truth == "yes") & (other.truth == "yes")
    assert found["all"]["value"] == pytest.approx(both.mean())


@pytest.mark.slow
def test_a_new_version_needs_whole_clusters_of_its_own(tmp_path):
    study, frame = make_study(tmp_path, "", CLUSTERED), items(300)
    frame["task"] = frame.index // 3
    study.add(frame, run="v1", judge="gpt")
    label(study, frame, study.sample(60, whole_clusters=True).ids)
    changed = frame.text.where(frame.index % 4 > 0, frame.text + " again")
    study.add(frame.assign(text=changed), run="v2", judge="gpt")
    result = study.report(html=None).questions["bad"].result
    assert result.counts.carried and result.per_cluster.all is None
    assert "--whole-clusters" in str(result)
    label(study, frame, study.sample(90, whole_clusters=True).ids)
    found = study.report(html=None).questions["bad"].result.per_cluster
    assert found.labelled > 30 and found.unresolved_any == 0
    assert found.any.low < 1 - 0.7**3 < found.any.high
