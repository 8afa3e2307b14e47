"""Which steps of a trace are a grader's. Their verdicts must reach no judge or annotator."""

import re

from trueup.data.logs.conversation import of_role
from trueup.data.logs.tree import Step, Tree, quotes
from trueup.data.transcripts import CALL, Turn, text, tool_name

_GRADER = re.compile(r"(?<![a-z])(judge|grader|evaluator)(?![a-z])", re.IGNORECASE)
# An agent's own steps have these names too, so they count only after its reply.
_MAY_GRADE = re.compile(r"(?<![a-z])(eval|grad(e|ing)|scor(e|ing)|critic|assess)", re.IGNORECASE)
_ASKS_FOR_GRADE = re.compile(
    r"\b(grad(e|ing)|evaluat|judg|rat(e|ing)\b|scor(e|ing)|assess|rubric|verdict|criteri|"
    r"(in)?correct|faithful|hallucinat|grounded|relevan|toxic|helpfulness|pass\b)",
    re.IGNORECASE,
)
_OF_A_REPLY = re.compile(
    r"\b(the|this|following|an|AI|model|assistant|agent)('s)?( \w+)? "
    r"(answer|response|reply|output|submission)|\b(A|answer|response|reply|output)\W{0,2}[:>]",
    re.IGNORECASE,
)
_GRADE = re.compile(
    r"\b(verdict|score|grade|rating|label|pass(ed)?|(is_)?correct|result)\W{0,3}:|\[\[\w+\]\]|"
    r"\A\W*[\w./-]+\W*\Z|\A\W*(pass|fail|yes|no|(in)?correct|\d+(/\d+)?)\s*[-.,:]|"
    r"\b(?-i:PASS|FAIL)\b",
    re.IGNORECASE,
)


def only_grades(steps: list[Step]) -> bool:
    """Whether this is a grader's own trace, and so no output of the agent."""
    graders = {step for step in steps if step.kind == "grader"}
    return bool(graders) and not Tree(steps).without(steps, graders)


def agents_own(steps: list[Step]) -> list[Step]:
    """Without the steps that are marked as graders, and the checks that guardrails make."""
    tree = Tree(steps)
    steps = tree.without(steps, {step for step in steps if step.kind == "grader"})
    # An agent may itself be named a grader, and a guardrail may wrap the agent's own call.
    for suspect in [s for s in steps if is_marked(s) or s.kind == "guardrail"][::-1]:
        rest = tree.without(steps, {suspect})
        models = [step for step in rest if step.kind == "model"]
        asked = (tool_name(turn) for model in models for turn in of_role(model.said, CALL))
        if models and suspect.name not in asked:
            steps = rest
    return steps


def is_marked(step: Step) -> bool:
    return step.kind == "grader" or bool(_GRADER.search(_words(step.name)))


def may_grade(step: Step, replies: list[str]) -> bool:
    """Whether a step that calls no model could be a check of one of these replies."""
    given = [Turn("", text(step.input))]
    named = _MAY_GRADE.search(_words(step.name)) or _GRADE.search(text(step.output))
    return bool(named) or any(quotes(given, reply) for reply in replies)


def unmarked(tree: Tree, models: list[Step], reply: list[Turn]) -> set[Step]:
    """The last calls, if each grades an earlier reply. `reply` is what the user got, if known."""
    for at in range(len(models) - 1, 0, -1):
        step = models[at]
        if (
            any(up.kind == "tool" for up in tree.above(step))
            or (reply and reply[-1] in step.said)
            or not any(_grades(tree, step, earlier, reply) for earlier in models[at - 1 :: -1])
        ):
            return set(models[at + 1 :])
    return set(models[1:])


def _grades(tree: Tree, step: Step, earlier: Step, reply: list[Turn]) -> bool:
    own, earlier_rules = (of_role(one.sent, "system") for one in (step, earlier))
    if not set(earlier.said).isdisjoint(step.sent) and own in ([], earlier_rules):
        return False  # the conversation goes on
    apart = {step, *tree.above(step)} - {*tree.above(earlier)}
    names = " ".join(_words(one.name) for one in apart)
    named = _MAY_GRADE.search(names)
    graded = [turn.content for turn in (*of_role(earlier.said, "assistant")[-1:], *reply[-1:])]
    if named and graded and not step.sent:
        return bool(reply)
    known = {*earlier.sent, *earlier.said}
    asked = " ".join(turn.content for turn in step.sent if turn not in known)
    for words in graded:
        asked = asked.replace(words, "")
    gives = any(turn.role == CALL or _GRADE.search(turn.content) for turn in step.said)
    looks_it = named or (gives and _ASKS_FOR_GRADE.search(asked))
    # With no known reply, this may be the agent's last step, which scores a lead or a claim.
    of_reply = (
        reply
        or "eval" in names.lower()
        or _OF_A_REPLY.search(asked)
        or not known.isdisjoint(step.sent)
    )
    return bool(looks_it and of_reply) and any(quotes(step.sent, words) for words in graded)


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
