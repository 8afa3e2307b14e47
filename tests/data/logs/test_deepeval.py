import pytest

from trueup.data.transcripts import turns

PASSED = {"name": "Correct", "success": True, "score": 0.9, "reason": "Fine", "threshold": 0.5}
TOOLS = [{"name": "weather", "inputParameters": {"city": "Oslo"}, "output": "Snow"}]
USED = {"toolsCalled": TOOLS, "retrievalContext": ["Winter"]}
SINGLE = {"name": "a", "input": "Weather?", "actualOutput": "It snows.", "expectedOutput": "Snow"}
SINGLE |= {"success": True, "metricsData": [PASSED], **USED}
TURNS = [
    {"role": "user", "content": "Weather?"},
    {"role": "assistant", "content": "It snows.", **USED},
]
CONVERSATION = {"name": "a", "success": True, "metricsData": [PASSED], "turns": TURNS}
RUN = {"testCases": [SINGLE], "conversationalTestCases": [CONVERSATION]}


def snake(case):
    names = {"metricsData": "metrics_data", "actualOutput": "actual_output"}
    return {names.get(key, key): value for key, value in case.items()}


@pytest.mark.parametrize(
    "run",
    [
        RUN,
        {"testRunData": RUN},
        [SINGLE, CONVERSATION],
        {"test_results": [snake(SINGLE), snake(CONVERSATION)]},
        RUN | {"conversationalTestCases": [CONVERSATION | {"turns": [SINGLE]}]},
    ],
)
def test_single_turns_and_conversations(items, run):
    found = items(run)
    assert [item["id"] for item in found] == ["a", "a-2"]
    for item in found:
        assert turns(item, ["messages"]) == [
            ("user", "Weather?"),
            ("retrieved", "Winter"),
            ("tool call", 'weather({"city": "Oslo"})'),
            ("tool result", "Snow"),
            ("assistant", "It snows."),
        ]
        assert item["scores"] == {
            "Correct": {"value": True, "score": 0.9, "reason": "Fine", "threshold": 0.5}
        }


def test_a_metrics_error_is_not_a_fail(items):
    broken = {"name": "Tone", "success": False, "error": "Timed out"}
    [item] = items({"testCases": [SINGLE | {"success": False, "metricsData": [PASSED, broken]}]})
    assert [score["value"] for score in item["scores"].values()] == [True, None]
    assert item["success"] is None
