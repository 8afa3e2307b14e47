"""Ratings from pairs, on Chatbot Arena's votes: coverage, and the votes that the judges save.

    pip install ppi-python    # optional
    python benchmarks/ratings.py [REPEATS] [PART OF A CASE'S NAME] --data DIR

The truth is the Bradley-Terry fit to all 26,919 human votes. Each repeat draws as many rows anew,
as other traffic. Labels come from two equal rounds of `sample`, or are drawn at random. "Saving" is
how many times our votes the plain fit to random labels needs, for the same squared error of the
ratings and for the same width of interval. ppi_py's logistic regression gets those random labels,
and the judges' mean. Exits with 1 if the places, or the ratings on average, hold under 93% of the
time.
"""

import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
import public_data
from scipy.special import expit

import trueup

TARGET, ELO = 0.93, 400 / np.log(10)
SYSTEMS, WON = ["system_a", "system_b"], {"A": 1.0, "tie": 0.5, "B": 0.0}
THREE = ["judge_gpt4", "judge_claude3", "judge_gpt35"]
CASES = {  # the judges, and whether `sample` draws the labels
    "GPT-4": (THREE[:1], True),
    "GPT-3.5": (THREE[2:], True),
    "Three judges": (THREE, True),
    "Three judges, random labels": (THREE, False),
    "Useless judge": (["useless"], True),
    "Useless judge, random labels": (["useless"], False),
}


def signs(frame, names):
    return 1.0 * np.subtract(*(1 * (frame[c].to_numpy(str)[:, None] == names) for c in SYSTEMS))


def plain(x, won):
    """Ratings around 0 by maximum likelihood, and their sandwich variances."""
    theta = np.zeros(x.shape[1])
    for _ in range(8):
        chance = expit(x @ theta)
        inverse = np.linalg.pinv(x.T @ (x * (chance * (1 - chance))[:, None]), 1e-9)
        theta += inverse @ x.T @ (won - chance)
    return ELO * theta, ELO**2 * (((x @ inverse) * (won - chance)[:, None]) ** 2).sum(axis=0)


def by_ppi(x, won, said, chosen):
    """It takes no tie, so each label is two rows: a tie is one win and one loss."""
    from ppi_py import ppi_logistic_pointestimate

    twice, x = np.tile(np.flatnonzero(chosen), 2), x[:, 1:]
    labels = np.append(np.ceil(won[chosen]), np.floor(won[chosen]))
    found = ppi_logistic_pointestimate(x[twice], labels, said[twice], x[~chosen], said[~chosen])
    return ELO * (np.append(0, found) - found.sum() / (len(found) + 1))


def repeat(table, x, truth, judges, aimed, votes, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(len(table), size=len(table))
    frame, x = table.iloc[rows].reset_index(drop=True), x[rows]
    frame["useless"] = rng.choice(list(WON), len(frame))
    people, won = frame.pop("human"), table.human.map(WON).to_numpy()[rows]
    columns = {"judge": judges[0], "evidence": judges[1:], "human": "human", "systems": SYSTEMS}
    chosen = rng.permutation(len(frame)) < votes
    frame["human"] = people.where(chosen & (not aimed))
    for _ in range(2 * aimed):
        frame = trueup.sample(frame, votes // 2, seed=seed, **columns)
        frame["human"] = people.where(frame.selected)
    how = None if aimed else "random"
    ranks = trueup.compare(frame, rank=True, sampling=how, seed=seed, **columns).ranks
    ranks = sorted(ranks, key=lambda rank: truth.index.get_loc(rank.name))
    value, low, high = np.array([[r.rating.value, r.rating.low, r.rating.high] for r in ranks]).T
    places, real = truth.rank(ascending=False), truth.to_numpy() + 1000
    alone, variance = plain(x[chosen], won[chosen])
    found = {
        "places": all(r.low <= places[r.name] <= r.high for r in ranks),
        "covered": (low <= real) & (real <= high),
        "error": np.mean((value - real) ** 2),
        "width": np.mean(((high - low) / 3.92) ** 2),
        "alone": np.mean((alone + 1000 - real) ** 2),
        "alone_width": variance.mean(),
        "ppi": np.nan,
    }
    if not aimed and find_spec("ppi_py"):
        said = np.mean([frame[name].map(WON) for name in judges], axis=0)
        try:
            found["ppi"] = np.mean((by_ppi(x, won, said, chosen) + 1000 - real) ** 2)
        except np.linalg.LinAlgError:
            print(f"ppi_py failed with seed {seed}, which its mean leaves out.", file=sys.stderr)
    return found


def main():
    repeats, part = public_data.repeats_and_part(__doc__, 200)
    table = public_data.read("arena")
    names = np.unique(table.system_a.to_numpy(str))
    x = signs(table, names)
    truth, held = pd.Series(plain(x, table.human.map(WON).to_numpy())[0], names), True
    print("| Case | Votes | Places | Ratings | Least covered | Saving | By width | ppi_py's |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, case in CASES.items():
        for votes in (500, 2000) if part in name else ():
            found = [repeat(table, x, truth, *case, votes, seed) for seed in range(repeats)]
            mean = {key: np.mean([each[key] for each in found], axis=0) for key in found[0]}
            shares = mean["places"], mean["covered"].mean(), mean["covered"].min()
            savings = [mean["alone"] / mean["error"], mean["alone_width"] / mean["width"]]
            both = pd.DataFrame(found)[["alone", "ppi"]].dropna().mean()
            savings.append(both.alone / both.ppi)
            cells = [*(f"{each:.1%}" for each in shares), *(f"{each:.2f}" for each in savings)]
            print(f"| {name} | {votes:,} | {' | '.join(cells).replace('nan', '')} |", flush=True)
            held &= min(shares[:2]) >= TARGET
    sys.exit(not held)


if __name__ == "__main__":
    main()
