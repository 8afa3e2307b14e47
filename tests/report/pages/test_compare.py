from support.results import MISSED, WRONG_YES, contacts, priced

import trueup


def compared(frame):
    costs = priced(WRONG_YES, MISSED | {"cost": [0.1, 0.3]})
    options = {"judge": "judge", "human": "human", "positive": "yes", "sampling": "random"}
    return trueup.compare(frame, decisions=["agent", "other"], costs=costs, **options)


def test_a_difference_that_the_price_does_not_change_is_given_once():
    frame = contacts(400, size=400)
    result = compared(frame.assign(other=frame["agent"].where(frame["truth"] == "yes", "no")))
    assert "at any price in the range" in " ".join(str(result).split())
    assert "at best" not in result.to_html() and "worst" not in result.to_html()


def test_a_difference_that_the_price_changes_is_given_at_both_ends():
    frame = contacts(400, size=400)
    html = compared(frame.assign(other=frame["truth"])).to_html()
    assert "other, at best" in html and "other, at worst" in html
