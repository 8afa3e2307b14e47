"""The gates that a study's settings ask for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from trueup.core.errors import InputError
from trueup.study.settings import FILE, CheckSettings, QuestionSettings, Settings
from trueup.validation.engine.points import POINTS
from trueup.validation.gates.thresholds import Gate


def wanted_gates(settings: Settings, names: Sequence[str], baseline: str | None) -> list[Gate]:
    """For the named questions, not yet measured."""
    gates = [gate for name in names for gate in _of_question(settings, name)]
    if len(names) == len(settings.questions):  # a partial sum is not the total
        summed = (item for item in settings.check.thresholds.items() if "cost" in item[0])
        gates += [Gate(None, key, value, unit=_unit(settings, None)) for key, value in summed]
        gates += _on_figures(settings.check, None if names[1:] else names[0])
    keys = gate_keys(settings, list(settings.questions))
    if baseline and not any(_is_change(key) or key == "max_broken" for key in keys):
        raise InputError(
            f"Say in {FILE} how much worse than the baseline a run may be, with max_rate_rise, "
            "max_rate_fall, max_mean_rise, max_mean_fall, max_cost_rise or max_judge_rise."
        )
    for gate in gates:
        if _is_change(gate.key) and baseline is None:
            raise InputError(
                f'{FILE}: `{gate.key}` needs a run to compare with. Set baseline = "RUN" under '
                "[check], or give --baseline."
            )
    return [replace(gate, baseline=baseline) if _is_change(gate.key) else gate for gate in gates]


def gate_keys(settings: Settings, names: Sequence[str]) -> set[str]:
    """Those that are set for these questions. Each limit is a "limit"."""
    given = [settings.questions[name] for name in names]
    tables = (settings.check, *(each.check for each in given))
    keys = {key for t in tables for key in (*t.thresholds, *(g.key for g in _on_figures(t, None)))}
    return keys | ({"limit"} if any(map(limited, given)) else set())


def priced(question: QuestionSettings) -> bool:
    return bool(question.costs and any(cell.cost for cell in question.costs.cell))


def limited(question: QuestionSettings) -> bool:
    return bool(question.costs and any(cell.limit is not None for cell in question.costs.cell))


def _is_change(key: str) -> bool:
    return key.endswith(("_rise", "_fall"))


def _of_question(settings: Settings, name: str) -> Iterator[Gate]:
    """The question's own thresholds, and those shared ones that have a meaning for it."""
    given = settings.questions[name]
    own = given.check.thresholds
    shared = {key: value for key, value in settings.check.thresholds.items() if "cost" not in key}
    for key, threshold in (shared | own).items():
        if not _applies(key, given):
            if key in own or not any(_applies(key, each) for each in settings.questions.values()):
                raise InputError(f"{FILE}: `{key}` has no meaning for {name!r}, {_instead(given)}.")
            continue
        ends = given.mean_range if "mean" in key else None
        on_main = key in ("max_judge_rise", "max_judge_fall")
        if on_main and given.points:
            yield Gate(name, key, threshold, POINTS)
            continue
        if on_main and not (ends := given.scale) and threshold > 1:
            raise InputError(
                f"{FILE}: `{key}` is {threshold:g}, but {name!r} is a rate. Write 3 points as 0.03."
            )
        if ends and not _is_change(key) and not ends.low <= threshold <= ends.high:
            raise InputError(
                f"{FILE}: `{key}` is {threshold:g}, but the mean of {name!r} runs from {ends}. "
                f"Set it within that range, under [questions.{name}.check]."
            )
        unit = _unit(settings, name) if "cost" in key else None
        yield Gate(name, key, threshold, unit=unit, scale=ends)
    yield from _on_figures(given.check, name)


def _on_figures(table: CheckSettings, question: str | None) -> Iterator[Gate]:
    for name, bounds in table.figures.items():
        for key, threshold in bounds.model_dump(exclude_none=True).items():
            yield Gate(question, key, threshold, name)


def _applies(key: str, question: QuestionSettings) -> bool:
    return "judge" in key or bool(question.mean_range if "mean" in key else question.positive)


def _instead(question: QuestionSettings) -> str:
    if question.positive:
        return "which has no mean. Use min_rate, max_rate, max_rate_rise or max_rate_fall"
    return "which is a score. Use min_mean, max_mean, max_mean_rise or max_mean_fall"


def _unit(settings: Settings, question: str | None) -> str:
    asked = [each for name, each in settings.questions.items() if question in (None, name)]
    units = {each.costs.unit for each in asked if each.costs and priced(each)}
    if len(units) != 1:
        fix = "Their units differ: give each its own." if units else "Price a cell under `costs`."
        whose = "the questions have no summed" if question is None else f"{question!r} has no"
        raise InputError(f"{FILE} has a threshold on cost, but {whose} cost. {fix}")
    return units.pop()
