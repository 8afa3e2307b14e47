"""What the simulated sales team types into its CRM."""

from typing import NamedTuple


class Kind(NamedTuple):
    """A kind of contact. Where the notes are silent, only owners and chiefs can sign."""

    name: str
    share: float  # of all contacts
    signs: float  # the chance that such a person can sign
    titles: tuple[str, ...]


def _list(text: str) -> tuple[str, ...]:
    return tuple(text.split(" | "))


CHIEF = Kind(
    "an owner or chief officer",
    0.13,
    0.78,
    _list(
        "CEO | CFO | Chief Financial Officer | Chief Operating Officer | Founder & CEO | Owner | "
        "President | Managing Director | Co-founder | COO | Managing Partner | Geschäftsführer"
    ),
)
KINDS = (
    CHIEF,
    Kind(
        "a vice president or director",
        0.22,
        0.3,
        _list(
            "VP Operations | VP of Finance | Vice President, IT | SVP Sales | Director of IT | "
            "Senior Director, Engineering | Head of Procurement | Head of People | Art Director"
        ),
    ),
    Kind(
        "a manager",
        0.27,
        0.1,
        _list(
            "Operations Manager | IT Manager | Office Manager | Senior Procurement Manager | "
            "Product Manager | Marketing Manager | Controller | Practice Manager | Team Lead"
        ),
    ),
    Kind(
        "a member of staff",
        0.28,
        0.02,
        _list(
            "Data Analyst | Software Engineer | Senior Accountant | Systems Administrator | "
            "Buyer | Marketing Coordinator | Support Specialist | Paralegal | Summer Intern"
        ),
    ),
    Kind(
        "someone whose title only sounds senior",
        0.1,
        0.02,
        _list(
            "Executive Assistant to the CEO | EA to CFO | Product Owner | Account Executive | "
            "Analyst, Office of the President | Assistant to the Managing Director | "
            "HR Business Partner | Chief of Staff"
        ),
    ),
)

# Notes that settle the question, each with the reason that a person would give.
SIGNS = {
    "Can sign the contract.": "can sign",
    "Is authorized to sign contracts for the company.": "is authorized to sign",
    "Has full authority to sign the contract.": "has signing authority",
    "Final decision maker, will sign the contract.": "makes the decision and signs",
    "Owns the budget and can sign deals this size.": "signs deals of this size",
    "Signed last year's contract and will sign this one.": "signed before and signs again",
    "Confirmed they can sign it themselves.": "confirmed that they sign",
    "Is the one who signs all vendor contracts.": "signs vendor contracts",
    "Ready to sign, send them the contract.": "is ready to sign",
    "Board gave them the power to sign this deal.": "was delegated the signature",
    "Holds power of attorney for purchasing.": "holds power of attorney",
    "Doesn't need anyone's OK to buy.": "needs nobody's approval",
}
CANNOT = {
    "No signing authority.": "has no signing authority",
    "Cannot sign, needs approval from the boss.": "needs the boss's approval",
    "Not the decision maker.": "is not the decision maker",
    "Only evaluating, has no say in the purchase.": "only evaluates",
    "Left the company last month.": "has left the company",
    "Will recommend us, but the board signs.": "recommends, and the board signs",
    "Not allowed to sign, parent company does that.": "defers to the parent company",
    "Will forward the contract to whoever signs.": "passes the contract on",
    "Can sign up to $2k, this deal is well over.": "has a limit below this deal",
    "Big champion, pushing their boss to sign.": "is a champion, and the boss signs",
    "Used to sign contracts, lost that in the reorg.": "no longer signs",
    "Has to run every purchase past HQ.": "needs head office's approval",
}
CHATTER = _list(
    "Met at the trade show. | Left voicemail. | Prefers email. | Asked about SSO. | "
    "Joined the demo. | OOO until Monday. | Wants a pricing sheet. | Came in via webinar. | "
    "Also looking at a competitor. | f/u next week. | Liked the dashboards. | "
    "Sent security questionnaire. | Signed up for the trial. | Call went long, v. friendly. | "
    "Asked for references. | Renewal with current vendor in Q3. | Rescheduled twice. | "
    "Worried about migration. | Referred by a customer. | Asked for a copy of the contract. | "
    "Wrong phone number in CRM. | Opened the proposal 3x. | Needs an API. | Slow to reply."
)
SHORT = {
    "Senior": "Sr.",
    "Manager": "Mgr",
    "Director": "Dir.",
    "Operations": "Ops",
    "Assistant": "Asst",
    "Executive": "Exec",
    "Vice President": "V.P.",
    "Marketing": "Mktg",
}
TITLE_ENDS = _list(" (per LinkedIn) |  - HQ | ?? |  (new) | , Global |  // do not call")
REGIONS = _list("Americas | Americas | Americas | EMEA | EMEA | APAC")
DEAL_VALUES = (5, 6, 8, 10, 12, 15, 18, 20, 25, 30, 40, 50, 60, 80, 120, 200)  # in thousands
