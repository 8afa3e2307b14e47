"""A DeepEval metric as a judge. It is async, so several items are graded at once."""

import os

os.environ["DEEPEVAL_TELEMETRY_OPT_OUT"] = "1"  # before DeepEval is imported

from deepeval.metrics import GEval
from deepeval.test_case import LLMTestCase, SingleTurnParams


async def grade(item):
    metric = GEval(  # one for each item, because a metric keeps its last result
        name="Correct",
        model="gpt-4.1",
        evaluation_steps=["Check that the actual output means the same as the expected output."],
        evaluation_params=[SingleTurnParams.ACTUAL_OUTPUT, SingleTurnParams.EXPECTED_OUTPUT],
    )
    case = LLMTestCase(
        input=item["question"], actual_output=item["answer"], expected_output=item["reference"]
    )
    await metric.a_measure(case, _show_indicator=False)
    return metric.is_successful(), metric.reason
