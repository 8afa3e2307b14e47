import pytest

from trueup.core.errors import InputError
from trueup.core.run_names import select_runs

NAMES = ["w9", "w10", "sys-b", "v1.", "a..b", "sys-a", "x[1]?", "sys-*x"]


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("w9..sys-b", ["w9", "w10", "sys-b"]),
        ("w10..w10", ["w10"]),
        ("sys-*", ["sys-b", "sys-a", "sys-*x"]),
        ("*", NAMES),
        ("a..b", ["a..b"]),
        ("sys-*x", ["sys-*x"]),
        ("v1...a..b", ["v1.", "a..b"]),
        ("x[1]?*", ["x[1]?"]),
    ],
)
def test_a_pattern_names_runs_in_the_order_added(pattern, found):
    assert select_runs(pattern, NAMES) == found


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("w10..w9", "Write w9..w10"),
        ("w9..w11", "no run 'w11'"),
        ("w9..", "a run at each end"),
        ("week*", "No run matches 'week\\*'"),
        ("w?", "no run 'w\\?'"),
        ("", "no run ''"),
    ],
)
def test_a_pattern_that_names_no_run_is_refused(pattern, message):
    with pytest.raises(InputError, match=message):
        select_runs(pattern, NAMES)
