"""arize-phoenix-evals classifier. Its default request rate is lifted unless given "throttled"."""

import common as c  # first: it switches telemetry off and starts the clock

# isort: split

import asyncio
import sys

import pandas as pd
from phoenix.evals import LLM, async_evaluate_dataframe, create_classifier

rate = None if "throttled" in sys.argv else 1e6
llm = LLM(provider="openai", model=c.MODEL, initial_per_second_request_rate=rate)
judge = create_classifier(
    name="judge",
    llm=llm,
    choices={"pass": 1, "fail": 0},
    prompt_template=c.RUBRIC + "\nQuestion: {question}\nAnswer: {answer}",
)


def run(data):
    frame = pd.DataFrame(data, columns=["question", "answer"])
    out = asyncio.run(
        async_evaluate_dataframe(
            dataframe=frame, evaluators=[judge], concurrency=c.CONCURRENCY, hide_tqdm_bar=True
        )
    )
    return sum(score["label"] == "pass" for score in out["judge_score"])


c.measure(run)
