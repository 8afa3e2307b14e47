"""inspect-ai model_graded_qa over recorded answers, so one request per item."""

import common as c  # first: it switches telemetry off and starts the clock

# isort: split

import os
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, ModelOutput, get_model
from inspect_ai.scorer import model_graded_qa
from inspect_ai.solver import solver

os.environ["INSPECT_CACHE_DIR"] = str(Path("inspect-cache").resolve())
# The default template holds a random code per request, so it never hits the cache.
TEMPLATE = (
    "{criterion}\nQuestion: {question}\nAnswer: {answer}\n{instructions}" if c.CACHE else None
)


@solver
def recorded():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("recorded", state.metadata["recorded"])
        return state

    return solve


def run(data):
    config = GenerateConfig(max_connections=c.CONCURRENCY, cache=c.CACHE)
    model = get_model(f"openai/{c.MODEL}", config=config, responses_api=False)
    samples = [Sample(input=q, target=c.RUBRIC, metadata={"recorded": a}) for q, a in data]
    task = Task(dataset=samples, solver=recorded(), scorer=model_graded_qa(TEMPLATE, model=model))
    [log] = eval(
        task,
        model=model,
        display="none",
        log_dir="inspect-logs",
        log_realtime=False,
        max_samples=c.CONCURRENCY,
    )
    return round(log.results.scores[0].metrics["accuracy"].value * len(data))


c.measure(run)
