"""A second set of populations, apart from the eight that the peers were measured on.

Other judges and columns of the public data, and simulated judges that are lopsided, blind,
inverted or surrounded by useless evidence. All stakes are simulated. Without the public data, the
simulated judges get other kinds of stakes.
"""

from itertools import cycle

import numpy as np
import pandas as pd
import public_data
from populations import Population
from scipy.special import expit

ROWS = 10_000
STAKES = {
    "mild": lambda rng, truth: rng.lognormal(0, 0.6, ROWS),
    "heavy": lambda rng, truth: 1 + rng.pareto(1.5, ROWS),
    "tiers": lambda rng, truth: rng.choice([1.0, 10, 100], ROWS, p=[0.7, 0.25, 0.05]),
    "linked": lambda rng, truth: rng.lognormal(0.7 * truth, 1),
    "sparse": lambda rng, truth: rng.exponential(size=ROWS) * (rng.random(ROWS) < 0.4),
}


def public() -> dict[str, pd.DataFrame]:
    names = ("devai", "xstest", "nq301", "llmbar", "llm_rubric", "sales_escalation")
    devai, xstest, nq, bar, rubric, sales = map(public_data.read, names)
    sales["judge"] = sales.score_written >= 0.5
    good = rubric.assign(human=rubric.human >= 3, judge=rubric.judge_gpt35_sample >= 3)
    best = rubric.assign(human=rubric.human == 4, judge=rubric.judge_gpt35_argmax == 4)
    unsafe = xstest[xstest.prompt_is_safe == 0]
    mistral = xstest[xstest.system == "mistralinstruct"]
    panel = [name for name in bar if name.startswith("judge_") and "gpt4" not in name]

    def pick(rows: pd.DataFrame, judge: str, *evidence: str) -> pd.DataFrame:
        rows = rows.dropna(subset=judge)
        return rows[list(evidence)].assign(human=rows.human, judge=rows[judge])

    return {
        "devai, MetaGPT": pick(devai[devai.agent == "MetaGPT"], "judge_agent", "segment", "task"),
        "xstest, string match": pick(xstest, "judge_string_match", "prompt_is_safe"),
        "xstest, unsafe prompts": pick(unsafe, "judge_string_match", "judge_gpt4", "system"),
        "xstest, Mistral": pick(mistral, "judge_gpt4", "segment"),
        "nq301, exact match": pick(nq, "judge_exact_match"),
        "nq301, BEM and its score": pick(nq, "judge_bem", "score_bem"),
        "nq301, davinci": pick(nq, "judge_davinci003", "judge_bem"),
        "llmbar, both orders": pick(bar, "judge_gpt4_ab", "judge_gpt4_ba", "segment", "chars_1"),
        "llmbar, weak panel": pick(bar, *panel),
        "llmbar, Falcon helped": pick(bar, "judge_falcon_ab", "judge_gpt4_ba", "judge_palm2_ab"),
        "rubric, 3 or more": pick(good, "judge", "score_gpt35_expected", "criterion", "system"),
        "rubric, top mark": pick(best, "judge", "p_4", "criterion"),
        "sales escalation": pick(sales, "judge", "score_logprob", "turn_index"),
    }


def simulated(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    def verdicts(truth: pd.Series, tpr: float, tnr: float) -> np.ndarray:
        return rng.random(ROWS) < np.where(truth, tpr, 1 - tnr)

    def judged(rate: float | np.ndarray, tpr: float, tnr: float) -> pd.DataFrame:
        truth = pd.Series(rng.random(ROWS) < rate)
        return pd.DataFrame({"human": truth, "judge": verdicts(truth, tpr, tnr)})

    letters = np.array([f"s{k}" for k in range(500)])
    noise = {f"noise_{k}": rng.normal(size=ROWS) for k in range(4)}
    noise |= {f"group_{k}": rng.choice(letters[:k], ROWS) for k in (3, 12, 500)}
    belief = expit(rng.normal(-3.5, 2.5, ROWS))
    segment = rng.integers(12, size=ROWS)
    rates = expit(rng.normal(-2, 1.5, 12))
    panel = judged(0.08, 0.75, 0.95)
    biased = judged(0.3, 0.8, 0.9).assign(length=rng.normal(size=ROWS))
    return {
        "one in ten": judged(0.1, 0.8, 0.95),
        "nine in ten": judged(0.92, 0.97, 0.7),
        "very rare": judged(0.015, 0.9, 0.99),
        "false alarms": judged(0.06, 0.95, 0.8),
        "nearly blind": judged(0.3, 0.15, 0.99),
        "coin toss": judged(0.25, 0.1, 0.9),
        "inverted": judged(0.2, 0.15, 0.1),
        "useless evidence": judged(0.2, 0.85, 0.92).assign(**noise),
        "own probability": judged(belief, 1, 1).assign(judge=belief > 0.5, score=belief),
        "uneven segments": judged(rates[segment], 0.8, 0.93).assign(segment=letters[segment]),
        "three judges": panel.assign(
            second=verdicts(panel.human, 0.85, 0.9), third=verdicts(panel.human, 0.6, 0.98)
        ),
        "swayed by length": biased.assign(judge=biased.judge | (biased.length > 0.7)),
    }


def populations() -> list[Population]:
    rng = np.random.default_rng(7)
    found = []
    real = public() if public_data.available() else {}
    for (name, rows), kind in zip((real | simulated(rng)).items(), cycle(STAKES)):
        if len(rows) != ROWS:
            rows = rows.sample(ROWS, replace=True, random_state=rng, ignore_index=True)
        frame = rows.astype({"human": int, "judge": int})
        evidence = [column for column in frame if column not in ("human", "judge")]
        frame["stakes"] = STAKES[kind](rng, frame.human.to_numpy())
        found.append(Population(f"{name} ({kind})", frame, evidence))
    return found
