"""trueup.toml: its shape, checked on load."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    WrapValidator,
    model_validator,
)

from trueup.core.combinations import Refused
from trueup.core.costs import Costs, Price, Share
from trueup.core.errors import InputError, suggest
from trueup.core.questions import Question, fold
from trueup.core.records import RESERVED
from trueup.core.scales import Scale, numeric_answers
from trueup.core.shapes import Many, Shape, Text
from trueup.data.fields import loose

FILE = "trueup.toml"
MAIN = "main"  # the name of the judge that a question's own table sets up
Name = Annotated[str, StringConstraints(pattern=r"^[\w-]{1,40}$")]
Score = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Change = Annotated[Score, Field(ge=0)]
_OMITTED: Any = Field((), validate_default=True)


def _unless_scale(given: object, check: Callable[[object], object], info: ValidationInfo) -> object:
    """A list that only a score may leave out."""
    if given != ():
        return check(given)
    if "scale" in info.data and info.data["scale"] is None:
        raise ValueError("is missing. Add it or, for a score, `scale = [0, 4]`")
    return given


def _trials(given: Any) -> object:
    from trueup.validation.table.trials import checked_trials

    return checked_trials(given)


class ItemSettings(Shape):
    id: str | None = None
    show: Many[str] = Field(min_length=1)
    evidence: Many[str] = ()
    cluster: str | None = None
    runs_by: str | None = None  # the default of `add --runs-by`
    carry_labels: bool = True  # between runs, for an item with the same id and shown content
    images: Many[str] | None = None  # the shown columns that hold images; None detects them
    image_hosts: Many[str] = ()  # the only hosts from which an image's URL is fetched
    leave_out_steps: Many[str] = ()  # names of steps in traces, such as a grader's

    @model_validator(mode="after")
    def _images_fit(self) -> Self:
        for column in set(self.images or ()) - set(self.show):
            raise ValueError(f"`images` names {column!r}: add it to `show`")
        for host in self.image_hosts:
            if not re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\])(:[0-9]+)?", host):
                raise ValueError(f"`image_hosts` has {host!r}: give a host, as in cdn.example.com")
        return self


class LabelSettings(Shape):
    second_opinions: bool = True  # false takes each label as settled


class FigureBounds(Shape):
    """Thresholds on a figure that has no keys of its own."""

    min: Score | None = None
    max: Score | None = None
    max_rise: Change | None = None
    max_fall: Change | None = None
    max_judge_rise: Change | None = None
    max_judge_fall: Change | None = None


class CheckSettings(Shape):
    """The thresholds of `trueup check`. Costs are per 1,000 items."""

    min_tpr: Share | None = None
    min_tnr: Share | None = None
    min_rate: Share | None = None
    max_rate: Share | None = None
    min_mean: Score | None = None
    max_mean: Score | None = None
    max_cost: Price | None = None
    max_rate_rise: Share | None = None  # these five are from the baseline run
    max_rate_fall: Share | None = None
    max_mean_rise: Change | None = None
    max_mean_fall: Change | None = None
    max_cost_rise: Price | None = None
    max_judge_rise: Change | None = None  # and these by the judge's word alone
    max_judge_fall: Change | None = None
    max_judge_cost_rise: Price | None = None
    max_broken: Annotated[int, Field(ge=0)] | None = None  # cases
    figures: dict[str, FigureBounds] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        for name in ("rate", "mean"):
            least, most = (getattr(self, f"{end}_{name}") for end in ("min", "max"))
            if None not in (least, most) and least > most:
                raise ValueError(
                    f"`min_{name}` is above `max_{name}`, so no run could pass: swap them"
                )
        return self

    @property
    def thresholds(self) -> dict[str, float]:
        given = {key: getattr(self, key) for key in CheckSettings.model_fields if key != "figures"}
        return {key: value for key, value in given.items() if value is not None}


class StudyCheckSettings(CheckSettings):
    """Thresholds for every question. Those on cost are for the sum over the questions."""

    baseline: Text | None = None  # a run's name
    cases: str | None = None  # a file from `trueup cases --export`, to count broken cases from
    window: Annotated[int, Field(ge=1, strict=True)] = 1  # the latest runs, pooled
    files: Many[Annotated[str, StringConstraints(pattern=r"^[^\x00]+$")]] = ()  # the agent's
    max_age_days: Change | None = None
    audit_after_runs: Annotated[int, Field(ge=0, strict=True)] = 20
    audit_after_days: Change = 90


class ModelSettings(Shape):
    model: str | None = None
    api_base: str | None = None
    api_key_env: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)


class JudgeSettings(ModelSettings):
    function: str | None = None  # a Python grader, in place of a model
    prompt: str = "general"
    examples: Annotated[int, Field(ge=0, le=50)] = 0  # train labels to show the judge first
    probability: Literal["logprobs", "digit", "stated", "none"] = "logprobs"
    vision: bool | None = None  # whether the model sees images, where LiteLLM's list is wrong

    @model_validator(mode="after")
    def _function_fits(self) -> Self:
        if self.function is not None and not re.fullmatch(r".+\.py:[^\W\d]\w*", self.function):
            raise ValueError('`function` takes a file and a name, as in "grader.py:grade"')
        if self.function and self.model:
            raise ValueError("a judge has a `model` or a `function`: remove one")
        return self

    def overridden(self, other: "JudgeSettings") -> Self:
        changes = other.model_dump(exclude_unset=True)
        providers = {str(model).partition("/")[0] for model in (self.model, other.model) if model}
        # One provider's key must never travel to another's address.
        apart: dict[str, Any] = {}
        if len(providers) > 1:
            apart = {"api_base": None, "api_key_env": None}
        if changes.get("api_base", self.api_base) != self.api_base:
            apart["api_key_env"] = None
        if self._is_elsewhere(other, (apart | changes).get("api_base", self.api_base)):
            kept = (name for name in self.options if not name.endswith(("headers", "query")))
            apart["options"] = {name: self.options[name] for name in kept}
        if other.model or other.function:
            apart |= {"model": None, "function": None, "vision": None}
        return self.model_copy(update=apart | changes)

    def _is_elsewhere(self, other: "JudgeSettings", api_base: str | None) -> bool:
        """Whether the other judge's calls go to another server, which must not get our headers."""
        if api_base or self.api_base:
            return (api_base or "").rstrip("/") != (self.api_base or "").rstrip("/")
        models = filter(None, (self.model, other.model))
        return len({model.partition("/" if "/" in model else "-")[0] for model in models}) > 1


class QuestionSettings(JudgeSettings):
    ask: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    scale: Annotated[Scale, BeforeValidator(Scale.of)] | None = None  # in place of the next two
    answers: Annotated[Many[Text], Field(min_length=2), WrapValidator(_unless_scale)] = _OMITTED
    positive: Annotated[Many[Text], Field(min_length=1), WrapValidator(_unless_scale)] = _OMITTED
    points: str | None = None  # the column of each criterion's points
    sum_points: bool = False
    trials: Annotated[tuple[int, ...] | bool | None, BeforeValidator(_trials)] = None
    better: Literal["higher", "lower"] = "higher"  # of a score, or of points
    failing: Many[Text] = ()  # the true answers that mean the agent erred
    figure: Text | None = None  # what pages call the rate, such as "over-refusal rate"
    reasons: Many[Text] = ()
    pair: Many[str] = ()
    systems: Many[str] = ()  # for each column of `pair`, the one that names its system
    verdicts: Many[str] = ()  # the default of `add --judge`
    means: Many[str] = ()  # and of its `--means`
    judges: dict[Name, JudgeSettings] = Field(default_factory=dict)
    panels: dict[Name, Many[Name]] = Field(default_factory=dict)  # judges that vote together
    costs: Costs | None = None
    check: CheckSettings = Field(default_factory=CheckSettings)

    @model_validator(mode="after")
    def _answers_fit(self) -> Self:
        if self.scale:
            return self._scale_fits()
        if "better" in self.model_fields_set and not self.points:
            raise ValueError("`better` is for a `scale`: name the bad answers in `failing`")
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
        if self.systems and not len(self.systems) == len({*self.systems}) == len(self.pair):
            raise ValueError("`systems` takes two columns: the system of each column of `pair`")
        return self

    def _scale_fits(self) -> Self:
        for key in ("answers", "positive", "failing", "pair", "systems", "costs", "reasons"):
            if getattr(self, key):
                raise Refused.SCORE_WITH_ANSWERS.error(f"`{key}`")
        judges: list[JudgeSettings] = [self, *self.judges.values()]
        for judge in judges:
            if judge.probability in ("digit", "stated"):
                raise Refused.SCORE_WITH_PROBABILITY.error(f'`probability = "{judge.probability}"`')
        return self

    @property
    def stakes(self) -> list[str]:
        """The columns that say how much an item's truth counts, and for which systems."""
        priced = self.costs.columns if self.costs else ()
        return [*priced, *filter(None, [self.points]), *self.systems]

    @property
    def mean_range(self) -> Scale | None:
        """Where the question's mean can lie, if it has one."""
        numbers = numeric_answers(self.answers)
        return self.scale or (Scale(min(numbers), max(numbers)) if numbers else None)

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
            if judge.model is None and judge.function is None:
                raise ValueError(f"judge {name!r} has no `model` or `function`: add one")
        return self

    @property
    def lineup(self) -> dict[str, JudgeSettings]:
        """The question's judges by name; further ones override the keys of the main one."""
        own = JudgeSettings(**{key: getattr(self, key) for key in JudgeSettings.model_fields})
        further = {name: own.overridden(judge) for name, judge in self.judges.items()}
        return {MAIN: own, **further} if self.model or self.function else further

    def question(self, name: str) -> Question:
        wanted = set(map(fold, self.positive))
        positive = tuple(answer for answer in self.answers if fold(answer) in wanted)
        return Question(name, self.ask, self.answers, positive, self.reasons, self.pair, self.scale)


class Settings(Shape):
    items: ItemSettings
    questions: dict[Name, QuestionSettings] = Field(min_length=1)
    check: StudyCheckSettings = Field(default_factory=StudyCheckSettings)
    labels: LabelSettings = Field(default_factory=LabelSettings)
    writer: ModelSettings | None = None  # for `improve` and `--group`

    @model_validator(mode="after")
    def _questions_fit(self) -> Self:
        asked: dict[str, str] = {}
        for name, given in self.questions.items():
            if (twin := asked.setdefault(given.question(name).wording, name)) != name:
                raise ValueError(f"questions {twin!r} and {name!r} ask the same: remove one")
            if given.points and given.trials:
                raise Refused.POINTS_WITH_TRIALS.error()
            if given.points and not self.items.cluster:
                raise ValueError("`points` needs each criterion's task: add `cluster` to [items]")
            if given.sum_points and not given.points:
                raise ValueError("`sum_points` needs `points`: name their column")
            if hidden := [column for column in given.pair if column not in self.items.show]:
                raise ValueError(f"question {name!r} compares {hidden[0]!r}: add it to `show`")
            for column in set(map(loose, given.systems)) & set(map(loose, self.items.show)):
                raise ValueError(
                    f"{column!r} would tell annotators the system: take it out of `show`"
                )
        return self

    @classmethod
    def from_toml(cls, text: str, path: Path) -> Self:
        try:
            return cls.parse(tomllib.loads(text), str(path))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}") from None
