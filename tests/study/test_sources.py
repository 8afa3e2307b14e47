"""Every command reads a file in the same way."""

import pytest
from support.studies import add, invoke, items, make_study, printed

FRAME = items(120).assign(
    again=lambda f: f.gpt.shift(fill_value="no"), p=lambda f: f.gpt.eq("yes") * 0.6 + 0.2, note="£"
)
COLUMNS = ["--judge", "gpt", "--human", "truth", "--positive", "yes"]
COMMANDS = {
    "validate": [],
    "plan": ["--labels", "10"],
    "compare": ["--judges", "--judge", "again"],
    "calibrate": ["--score", "p"],
    "decide": ["--score", "p", "--review-cost", "0.3"],
    "probe": ["--repeat", "again"],
}


@pytest.mark.parametrize(
    "command", [pytest.param(c, marks=[pytest.mark.slow] * (c == "plan")) for c in COMMANDS]
)
def test_means_and_encoding_give_the_clean_files_result(tmp_path, command):
    (tmp_path / "odd").mkdir()
    FRAME.to_csv(tmp_path / "all.csv", index=False)
    odd = FRAME.replace({"yes": "£", "no": "é"})
    odd.to_csv(tmp_path / "odd/all.csv", index=False, encoding="cp850")
    typed = [command, "all.csv", *COLUMNS, *COMMANDS[command]]
    how = ["--means", "£=yes", "--means", "é=no", "--encoding", "cp850"]
    assert printed(tmp_path / "odd", *typed, *how) == printed(tmp_path, *typed)


@pytest.mark.parametrize("command", list(COMMANDS)[1:])
def test_an_option_for_the_other_source_is_refused(tmp_path, command):
    add(make_study(tmp_path), FRAME, judge="gpt")
    for_study = invoke(tmp_path, command, "week1.csv", *COLUMNS, "--run", "week1")
    assert for_study.returncode == 2 and "--run is for a study" in for_study.stderr
    for_file = invoke(tmp_path, command, "--answer", "yes")
    assert for_file.returncode == 2 and "--answer is for a FILE" in for_file.stderr
