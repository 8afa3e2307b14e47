from calendar import month_abbr

import pytest

from trueup.core.run_order import in_order

MONTHS = list(month_abbr)[1:]
OLDEST_FIRST = [
    *["2026-03-02|2026-03-09", "9|10", "0.25|0.30|0.35", "0.25|0.5", "week 9|Week 10", "1.9|1.10"],
    *["2.9.10|10.1.10", "v1.9|v1.10|v2", "step 500|step 1,000", "sprint_9|sprint-10", "w1|w2|w12"],
    *["Q4 2025|Q1 2026", "Q4'25|Q1'26", "2025-W52|2026-W1", "W52 2025|W1 2026", "12/2025|1/2026"],
    *[
        "12/29/2025|1/5/2026",
        "29.12.2025|05.01.2026",
        "29.12.25|05.01.26",
        "2025-Dec-29|2026-Jan-05",
    ],
    *["Dec 2025|Jan 2026", "Sept 2025|Oct 2025", "Nov-25|Dec-25|Jan-26", "23Feb2026|02Mar2026"],
    *["03/30|04/06", "Mar 30|Apr 06", "Mar 23|Apr 20", "Dec 22|Dec 29|Jan 5", "January|February"],
    *["Mon 23 Feb 2026|Mon 2 Mar 2026", "February 23rd, 2026|March 1st, 2026"],
    *["week of 23/02/2026|week of 02/03/2026", "Feb 23 - Mar 1|Mar 2 - 8|Mar 9 - 15|Apr 6 - 12"],
    *["3/16/26 9:00 AM|3/16/26 1:00 PM", "23/02/2026 10:00 +0100|02/03/2026 10:00 +0100"],
    *["2026-02-23|2026/03/02", "2026-03-02T09:00+05:00|2026-03-02T08:00Z"],
    "|".join(MONTHS[6:] + MONTHS[:6]),
    "|".join([*(f"{month}-25" for month in MONTHS), "Jan-26"]),
]


@pytest.mark.parametrize("listed", OLDEST_FIRST)
def test_dates_and_numbers_order_runs(listed):
    names = listed.split("|")
    assert in_order(names) == in_order(names[::-1]) == names


@pytest.mark.parametrize("names", [["old", "new"], ["gpt-5", "claude-4"], ["v3", "v2-rc1"]])
def test_other_names_keep_their_order(names):
    assert in_order(names) == names
