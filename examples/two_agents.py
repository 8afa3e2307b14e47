"""Two CRM agents, compared through an imperfect judge, with a cost that nobody agrees on.

    python examples/two_agents.py

Each agent names the contacts who can sign a contract. One reads only the job title. The other reads
the notes too, so it misses fewer signers but names more people wrongly. The contacts and the labels
are simulated; the verdicts are those that a small local model really gave.
"""

import pandas as pd

import trueup
from trueup.data import demo

frame = pd.DataFrame(demo.contacts(1)).rename(columns={"agent_says": "by_title"})
frame["by_notes"] = [contact["agent_says"] for contact in demo.contacts(2)]
frame["judge"] = frame.id.map({id: said.answer for id, said in demo.recorded("edited").items()})
truth = frame.id.map({id: answer for id, (answer, _) in demo.truth().items()})

costs = {
    "decision": "by_title",
    "cell": [
        {"name": "Wasted meeting", "decision": "yes", "truth": "no", "cost": 200},
        {
            "name": "Missed signer",
            "decision": "no",
            "truth": "yes",
            "cost": [0, 0.05],
            "per": "deal_value",
            "source": "Sales: a 5% risk to the deal. Finance: the signer always turns up anyway.",
        },
    ],
}
question = {"judge": "judge", "positive": "yes", "costs": costs}

# Both agents decided on the same contacts, so the labels go mostly where they disagree.
frame = trueup.sample(frame, 500, compare=["by_notes"], **question)
frame["human"] = truth.where(frame.selected)
result = trueup.compare(frame, decisions=["by_title", "by_notes"], human="human", **question)
print(result)
