"""Which steps of a trace are a grader's. Their verdicts must reach no judge or annotator."""

import re
from collections.abc import Iterable

from trueup.data.logs.conversation import of_role
from trueup.data.logs.tree import Step, Tree, quotes
from trueup.data.transcripts import CALL, RESULT, Turn, tool_name

_GRADER = re.compile(r"(?<![a-z])(judge|grader|evaluator)(?![a-z])", re.IGNORECASE)


class StepNames:
    """The steps that the user leaves out, and those shown that may be a grader's."""

    def __init__(self, left_out: Iterable[str] = ()) -> None:
        self.left_out = frozenset(left_out)
        self.doubtful: set[str] = set()

    def mark(self, tree: Tree, steps: list[Step]) -> None:
        """Mark the named steps as graders. The agent's own calls may have the same name."""
        named = {step for step in steps if step.name in self.left_out}
        models = [step for step in agents_own(steps) if step.kind == "model"] if named else []
        if models and not tree.without(models, named):
            named &= {*last_reviews(tree, models, []).values()}
        for step in named:
            step.kind = "grader"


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
        if models and suspect.name not in _asked(models):
            steps = rest
    return steps


def is_marked(step: Step) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", step.name)
    return step.kind == "grader" or bool(_GRADER.search(words))


def doubtful(
    tree: Tree, steps: list[Step], models: list[Step], reply: list[Turn]
) -> dict[Step, Step]:
    """What may be a grader or else the agent's last step, each with the step that names it."""
    found = last_reviews(tree, models, reply)
    own = [model for model in models if model not in found]
    if own and not of_role(own[-1].said, "assistant"):
        return found
    later = steps[steps.index(own[-1]) :] if own else [step for step in steps if step.untyped]
    asked = _asked(models)
    tools = [step for step in later if step.kind == "tool" and step.name not in asked]
    tools = [step for step in tools if not (reply and reply[-1] in step.said)]
    return found | {step: step for step in tools if {*own}.isdisjoint(tree.above(step))}


def last_reviews(tree: Tree, models: list[Step], reply: list[Turn]) -> dict[Step, Step]:
    """The last calls, if they start anew after a reply, each with the outermost step of its own."""
    replies = [step for step in models[:-1] if step.sent and of_role(step.said, "assistant")]
    if not replies or any(up.kind == "tool" for up in tree.above(models[-1])):
        return {}
    last = models[-1]
    if of_role(last.sent[-1:], RESULT):
        return {}
    rules = of_role(last.sent, "system")
    for step in replies:
        replayed = of_role(last.sent, "assistant") and step.sent[-1] in last.sent
        repeats = replayed or not {*step.said}.isdisjoint(last.sent)
        if repeats and rules in ([], of_role(step.sent, "system")):
            return {}  # the conversation goes on
    quoted = [s for s in replies if quotes(last.sent, of_role(s.said, "assistant")[-1].content)]
    unfinished = of_role(replies[-1].said, CALL) or replies[-1] in tree.above(last)
    if not quoted and (unfinished or (reply and reply[-1] in last.said)):
        return {}
    reviewed = (quoted or replies)[-1]
    shared = {reviewed, *tree.above(reviewed)}
    return {
        step: [up for up in (step, *tree.above(step)) if up not in shared][-1]
        for step in models[models.index(reviewed) + 1 :]
        if step not in shared
    }


def _asked(models: list[Step]) -> set[str]:
    return {tool_name(turn) for model in models for turn in of_role(model.said, CALL)}
