from datetime import date

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "runs", "labels"),
    [
        ("Report", "run week2", "60 labels, none simulated"),
        ("Check", "run week2", "60 labels, none simulated"),
        ("Disagreements", "run week2", "60 labels, none simulated"),
        ("Comparison", "runs week1 and week2", "120 labels, 60 simulated"),
        ("History", "runs week1 and week2", "120 labels, 60 simulated"),
    ],
)
def test_a_page_names_its_study_question_runs_date_and_labels(every_result, name, runs, labels):
    result = every_result[name]
    assert (date.today() - date.fromisoformat(result.about.date)).days in (0, 1)
    for text in (result.to_html().partition("</header>")[0], result.to_markdown()):
        assert f"Study support-bot · {runs} · {result.about.date} · {labels}" in text
        assert "Is it bad?" in text
    assert ("60 of the 120 labels are simulated" in str(result)) == ("60 simulated" in labels)
    assert '"about"' not in result.to_json()
