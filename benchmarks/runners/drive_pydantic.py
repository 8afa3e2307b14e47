"""pydantic-evals LLMJudge over recorded answers."""

import common as c  # first: it switches telemetry off and starts the clock

# isort: split

from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import LLMJudge

judge = LLMJudge(rubric=c.RUBRIC, model=OpenAIChatModel(c.MODEL), include_input=True)


def run(data):
    answers = dict(data)

    async def recorded(question):
        return answers[question]

    dataset = Dataset(name="bench", cases=[Case(inputs=q) for q in answers], evaluators=[judge])
    report = dataset.evaluate_sync(recorded, max_concurrency=c.CONCURRENCY, progress=False)
    return sum(case.assertions["LLMJudge"].value for case in report.cases)


c.measure(run)
