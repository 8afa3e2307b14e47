"""Which thresholds of `check` have a meaning for which question."""

from trueup.core.errors import InputError
from trueup.study.settings import FILE, QuestionSettings, Settings


def thresholds_for(settings: Settings, name: str, shared: dict[str, float]) -> dict[str, float]:
    """The question's own thresholds, and those `shared` ones that have a meaning for it."""
    given = settings.questions[name]
    own = given.check.thresholds
    for key in shared | own:
        others = [] if key in own else settings.questions.values()
        if not any(_applies(key, each) for each in (given, *others)):
            raise InputError(f"{FILE}: `{key}` has no meaning for {name!r}, {_instead(given)}.")
    found = {key: value for key, value in (shared | own).items() if _applies(key, given)}
    for key in {"min_mean", "max_mean"} & found.keys():
        if (scale := given.mean_range) and not scale.low <= found[key] <= scale.high:
            raise InputError(
                f"{FILE}: `{key}` is {found[key]:g}, but the mean of {name!r} runs from {scale}. "
                f"Set it within that range, under [questions.{name}.check]."
            )
    return found


def _applies(key: str, question: QuestionSettings) -> bool:
    return question.mean_range is not None if "mean" in key else question.scale is None


def _instead(question: QuestionSettings) -> str:
    if question.scale:
        return "which is a score. Use min_mean, max_mean, max_mean_rise or max_mean_fall"
    return "which has no mean. Use min_rate, max_rate, max_rate_rise or max_rate_fall"
