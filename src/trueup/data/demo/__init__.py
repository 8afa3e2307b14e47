"""The demo set: simulated CRM contacts, and what a real local model said about them."""

import json
from itertools import islice
from pathlib import Path

from trueup.core.questions import Question
from trueup.core.records import Verdict
from trueup.data.demo.generator import generate
from trueup.data.values import Record

FOLDER = Path(__file__).parent
MODEL = "local/google/flan-t5-large"
QUESTION = Question("signer", "Can this person sign the contract?", ("yes", "no"), ("yes",))
SHOW = ("title", "notes")
PROMPTS = {
    name: (FOLDER / f"{name}.md").read_text(encoding="utf-8") for name in ("first", "edited")
}

_SIZE, _SEED = 2000, 0


def contacts(agent: int = 1) -> list[Record]:
    """The items, with the decisions of agent 0, 1 or 2 as `agent_says`. They hold no truth."""
    says = {0: "earlier_agent_says", 1: "agent_says", 2: "second_agent_says"}[agent]
    columns = ("id", *SHOW, "region", "deal", "deal_value")
    return [{name: row[name] for name in columns} | {"agent_says": row[says]} for row in _rows()]


def truth() -> dict[str, tuple[str, str]]:
    """Each id's true answer, with a simulated reason."""
    return {row["id"]: (row["truth"], row["reason"]) for row in _rows()}


def recording(name: str) -> Record:
    """A real run of MODEL with the prompt of that name, and what it was run on."""
    return dict(json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8")))


def recorded(name: str = "first") -> dict[str, Verdict]:
    """Each id's verdict in a recording."""
    return {
        key: Verdict(answer, probabilities={"yes": yes, "no": round(1 - yes, 4)}, price=0.0)
        for key, (answer, yes) in recording(name)["verdicts"].items()
    }


def _rows() -> list[Record]:
    return list(islice(generate(_SEED), _SIZE))
