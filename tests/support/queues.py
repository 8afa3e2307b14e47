"""Small queues for tests of labelling."""

import uuid

from trueup.core.questions import Question
from trueup.data.transcripts import Turn
from trueup.labeling import Queue, Task

SIGNER = Question("signer", "Can this person sign the contract?", ("yes", "no"), ("yes",))
GROUNDED = Question(
    "grounded",
    "Is every claim in the final answer supported by a tool result?",
    ("pass", "fail"),
    ("fail",),
    reasons=("invented fact", "wrong amount"),
)


def make_queue(count, questions=(SIGNER,), doubles=0, turns=None):
    """Each task shows "Item 0", "Item 1", ... unless given `turns`."""
    tasks = [
        Task(
            f"tx{uuid.uuid4().hex[:14]}",
            turns or [Turn("notes", f"Item {number}")],
            2 if number < doubles else 1,
        )
        for number in range(count)
    ]
    return Queue(uuid.uuid4().hex, "Contacts, batch 1", tuple(questions), tasks)
