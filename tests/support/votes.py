"""Simulated votes between systems."""

import numpy as np
import pandas as pd

STRENGTHS = {"ada": 1.2, "bob": 0.0, "cy": -0.1, "dee": -1.1}
COLUMNS = {"judge": "judge", "human": "human", "systems": ["left", "right"]}


def votes(size=2000, strengths=STRENGTHS, seed=0):
    """Some are ties. The judge is right 60% of the time, and else prefers the first or "dee"."""
    rng, names = np.random.default_rng(seed), np.array(list(strengths))
    a = rng.integers(len(names), size=size)
    b = (a + rng.integers(1, len(names), size=size)) % len(names)
    theta = np.array(list(strengths.values()))
    chance = 1 / (1 + np.exp(theta[b] - theta[a]))
    tie, draw = 0.4 * np.minimum(chance, 1 - chance), rng.random(size)
    truth = np.where(draw < chance - tie / 2, "A", np.where(draw < chance + tie / 2, "tie", "B"))
    judge = np.where(rng.random(size) < 0.6, truth, np.where(names[b] == "dee", "B", "A"))
    return pd.DataFrame({"left": names[a], "right": names[b], "judge": judge, "truth": truth})


def elo(strengths=STRENGTHS):
    mean = np.mean(list(strengths.values()))
    return {name: 1000 + 400 / np.log(10) * (own - mean) for name, own in strengths.items()}
