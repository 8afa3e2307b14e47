"""trueup.toml: its shape, checked on load."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from trueup.core.costs import Costs, Price, Share
from trueup.core.errors import InputError, suggest
from trueup.core.questions import Question, fold
from trueup.core.records import RESERVED
from trueup.core.shapes import Many, Shape, Text

FILE = "trueup.toml"
MAIN = "main"  # the name of the judge that a question's own table sets up
Name = Annotated[str, StringConstraints(pattern=r"^[\w-]{1,40}$")]


class ItemSettings(Shape):
    id: str | None = None
    show: Many[str] = Field(min_length=1)
    evidence: Many[str] = ()
    cluster: str | None = None


class CheckSettings(Shape):
    """The thresholds of `trueup check`. Costs are per 1,000 items."""

    min_tpr: Share | None = None
    min_tnr: Share | None = None
    min_rate: Share | None = None
    max_rate: Share | None = None
    max_cost: Price | None = None
    max_rate_rise: Share | None = None  # these three are from the baseline run
    max_rate_fall: Share | None = None
    max_cost_rise: Price | None = None
    max_broken: Annotated[int, Field(ge=0)] | None = None  # cases

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.max_rate is not None and (self.min_rate or 0) > self.max_rate:
            raise ValueError("`min_rate` is above `max_rate`, so no run could pass: swap them")
        return self

    @property
    def thresholds(self) -> dict[str, float]:
        given = {key: getattr(self, key) for key in CheckSettings.model_fields}
        return {key: value for key, value in given.items() if value is not None}


class StudyCheckSettings(CheckSettings):
    """Thresholds for every question. Those on cost are for the sum over the questions."""

    baseline: Text | None = None  # a run's name
    cases: str | None = None  # a file from `trueup cases --export`, to count broken cases from


class JudgeSettings(Shape):
    model: str | None = None
    prompt: str = "general"
    api_base: str | None = None
    api_key_env: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    examples: Annotated[int, Field(ge=0, le=50)] = 0  # train labels to show the judge first
    probability: Literal["logprobs", "digit", "stated", "none"] = "logprobs"

    def overridden(self, other: "JudgeSettings") -> Self:
        changes = other.model_dump(exclude_unset=True)
        providers = {str(model).partition("/")[0] for model in (self.model, other.model) if model}
        # One provider's key must never travel to another's address.
        apart = {"api_base": None, "api_key_env": None} if len(providers) > 1 else {}
        if changes.get("api_base", self.api_base) != self.api_base:
            apart["api_key_env"] = None
        return self.model_copy(update=apart | changes)


class QuestionSettings(JudgeSettings):
    ask: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    answers: Many[Text] = Field(min_length=2)
    positive: Many[Text] = Field(min_length=1)
    failing: Many[Text] = ()  # the true answers that mean the agent erred
    figure: Text | None = None  # what pages call the rate, such as "over-refusal rate"
    reasons: Many[Text] = ()
    pair: Many[str] = ()
    judges: dict[Name, JudgeSettings] = Field(default_factory=dict)
    panels: dict[Name, Many[Name]] = Field(default_factory=dict)  # judges that vote together
    costs: Costs | None = None
    check: CheckSettings = Field(default_factory=CheckSettings)

    @model_validator(mode="after")
    def _answers_fit(self) -> Self:
        known = {fold(answer) for answer in self.answers}
        if len(known - {None}) < len(self.answers):
            raise ValueError("`answers` holds an empty or repeated answer: remove it")
        if taken := known.intersection(RESERVED):
            raise ValueError(f"trueup uses {taken.pop()!r} itself: give that answer another name")
        truths = [truth for cell in self.costs.cell for truth in cell.truth] if self.costs else []
        named = {"positive": self.positive, "failing": self.failing, "costs.cell.truth": truths}
        for key, answers in named.items():
            for answer in answers:
                if fold(answer) not in known:
                    hint = suggest(answer, self.answers)
                    raise ValueError(f"`{key}` names {answer!r}, which is not an answer. {hint}")
        if known == set(map(fold, self.positive)):
            raise ValueError("every answer is `positive`, so the rate is always 100%: remove one")
        if self.pair and (len(self.pair) != 2 or len(self.answers) > 3):
            raise ValueError("`pair` takes two columns, with answers [first, second] or a tie too")
        return self

    @model_validator(mode="after")
    def _judges_fit(self) -> Self:
        for name, members in self.panels.items():
            if name in (MAIN, *self.judges):
                raise ValueError(f"{name!r} is a judge's name: give the panel another")
            if len(set(members)) < max(len(members), 2):
                raise ValueError(f"the panel {name!r} needs two or more judges, each named once")
            for member in set(members) - self.lineup.keys():
                hint = suggest(member, self.lineup)
                raise ValueError(f"the panel {name!r} names {member!r}, which is no judge. {hint}")
        if MAIN in self.judges:
            raise ValueError(f"{MAIN!r} is the question's own judge: give this one another name")
        for name, judge in self.lineup.items():
            if judge.model is None:
                raise ValueError(f"judge {name!r} has no `model`: add one")
        return self

    @property
    def lineup(self) -> dict[str, JudgeSettings]:
        """The question's judges by name; further ones override the keys of the main one."""
        own = JudgeSettings(**{key: getattr(self, key) for key in JudgeSettings.model_fields})
        further = {name: own.overridden(judge) for name, judge in self.judges.items()}
        return {MAIN: own, **further} if self.model else further

    def question(self, name: str) -> Question:
        wanted = set(map(fold, self.positive))
        positive = tuple(answer for answer in self.answers if fold(answer) in wanted)
        return Question(name, self.ask, self.answers, positive, self.reasons, self.pair)


class Settings(Shape):
    items: ItemSettings
    questions: dict[Name, QuestionSettings] = Field(min_length=1)
    check: StudyCheckSettings = Field(default_factory=StudyCheckSettings)

    @model_validator(mode="after")
    def _questions_fit(self) -> Self:
        asked: dict[str, str] = {}
        for name, given in self.questions.items():
            if (twin := asked.setdefault(given.question(name).wording, name)) != name:
                raise ValueError(f"questions {twin!r} and {name!r} ask the same: remove one")
            if hidden := [column for column in given.pair if column not in self.items.show]:
                raise ValueError(f"question {name!r} compares {hidden[0]!r}: add it to `show`")
        return self

    @classmethod
    def from_toml(cls, text: str, path: Path) -> Self:
        try:
            return cls.parse(tomllib.loads(text), str(path))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}") from None
