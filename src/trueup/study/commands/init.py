"""`init`: a new study's settings and starter prompt, fitted to a file if one is given."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from string import Template

from trueup import prompts
from trueup.core.errors import InputError
from trueup.data.drafts import write_text
from trueup.data.guesses import guess
from trueup.data.logs.graders import StepNames
from trueup.data.transcripts import turns
from trueup.labeling.layout import blind_turns
from trueup.labeling.pairs import blinded
from trueup.results.progress import Setup
from trueup.study.commands.add import Items, add, fetched, source_of
from trueup.study.commands.add_runs import period_of
from trueup.study.commands.pair_runs import Pairs
from trueup.study.settings import FILE
from trueup.study.steps import step
from trueup.study.workspace import PRIVATE, StrPath, Workspace

MODEL = "openai/gpt-6-luna"
MODELS = {  # a cheap model for each provider's key; the first key that is set wins
    "OPENAI_API_KEY": MODEL,
    "ANTHROPIC_API_KEY": "anthropic/claude-haiku-5-5",
    "GEMINI_API_KEY": "gemini/gemini-3.5-flash-lite",
    "MISTRAL_API_KEY": "mistral/mistral-small-2603",
}
_ASK = "Does the output do what the input asked for?"
_BETTER = "Which response is better?"
_OPTIONS = {"reasoning_effort": "none"}  # or else MODEL takes no temperature and gives no logprobs
_IGNORED = "# Credentials, items and labels stay out of git. Back this folder up.\n.trueup/\n"


def init(
    path: StrPath,
    *,
    from_file: Items | None = None,
    pairs: StrPath | None = None,
    ask: str | None = None,
    run: str | None = None,
    runs_by: str | None = None,
    model: str | None = None,
    rubric: str = "general",
) -> Setup:
    """Write trueup.toml and a starter prompt. With `from_file`, fit them to it and add it.

    `pairs` is a study whose runs, or those in `run`, are set side by side for ratings.
    """
    folder, texts = Path(path), {"outcome.md": prompts.starter(rubric)}
    if pairs is not None:
        if from_file is not None or runs_by:
            raise InputError(
                "--pairs takes its items from a study. Leave out --from and --runs-by."
            )
        return _of_pairs(folder, Workspace(pairs), run or "*", ask or _BETTER, texts, model)
    if not (ask := _ASK if ask is None else ask.strip()):
        raise InputError('--ask is empty. Give a yes-or-no question, such as "Is the reply right?"')
    if from_file is None:
        if run or runs_by:
            raise InputError("--run and --runs-by name the runs of a file: give it with --from.")
        options = _OPTIONS if (model := model or MODEL) == MODEL else {}
        write_study(folder, "starter.toml", texts, ask=ask, model=model, options=options)
        return Setup(str(folder / FILE), ask, model)
    source = source_of(from_file := fetched(from_file), None, [], StepNames(()))
    found = guess(source.rows(), None if period_of(runs_by) else runs_by)
    if not found.show:
        raise InputError(
            f"{source.name}: no column holds text to show to annotators. For a table of verdicts "
            "and labels, use `trueup validate FILE`. Otherwise run `trueup init DIR`, and name "
            "the columns in `show`."
        )
    key = None if model else next((k for k in MODELS if os.environ.get(k, "").strip()), None)
    model = MODELS[key] if key else model
    keys = ("id", "show", "cluster", "evidence", "verdicts", "means")
    chosen = {name: getattr(found, name) or None for name in keys}
    chosen |= {"ask": ask, "model": model, "options": _OPTIONS if model == MODEL else None}
    chosen["runs_by"] = runs_by = runs_by or (None if run else found.runs_by)
    name = run or (None if runs_by or source.run else "first")
    with _new_study(folder, "fitted.toml", texts, chosen) as study:
        added = add(study, from_file, run=name, runs_by=runs_by)
    example = tuple((turn.role, turn.content) for turn in turns(found.example, found.show))
    return Setup(
        *(str(folder / FILE), ask, model, key, found.id, found.show, found.cluster),
        *(found.verdicts, found.means, found.evidence, found.hidden, runs_by),
        *(() if runs_by else found.runs, example, added),
    )


def _of_pairs(
    folder: Path, source: Workspace, runs: str, ask: str, texts: dict[str, str], model: str | None
) -> Setup:
    """A study that asks which of two runs did better. It has the source's model, by default."""
    with step(source, "init"):
        pairs = Pairs(source, source.runs(runs))
    judge = next((each for each in source.settings.questions.values() if each.model), None)
    keys = ("model", "api_base", "api_key_env", "options")
    chosen = {key: (judge and not model and getattr(judge, key)) or None for key in keys}
    if model:
        chosen |= {"model": model, "options": _OPTIONS if model == MODEL else None}
    show, cluster = (*pairs.shared, "response_a", "response_b"), pairs.clustered and "input_id"
    chosen |= {"ask": ask, "show": show, "cluster": cluster or None}
    with _new_study(folder, "pairs.toml", texts, chosen) as study:
        added = add(study, pairs.records(), run="pairs")
    shown = blind_turns(next(pairs.records()), show, blinded(study.question(None)))
    made = Setup(str(folder / FILE), ask, chosen["model"], None, "pair_id", show, cluster or None)
    example = tuple((turn.role, turn.content) for turn in shown)
    return replace(made, example=example, added=added, systems=tuple(pairs.runs))


@contextmanager
def _new_study(
    folder: Path, template: str, texts: dict[str, str], values: Mapping[str, object]
) -> Iterator[Workspace]:
    new = [each for each in (folder / PRIVATE, folder / "prompts", folder) if not each.exists()]
    written = write_study(folder, template, texts, **values)
    try:
        with step(study := Workspace(folder), "add"):
            yield study
    except BaseException:  # leave nothing, so that the same command can be run again
        for file in written:
            file.unlink()
        for made in new:
            with suppress(OSError):
                shutil.rmtree(made) if made.name == PRIVATE else made.rmdir()
        raise


def write_study(
    folder: Path, template: str, prompts: dict[str, str], **values: object
) -> list[Path]:
    """Write a study's files, and overwrite nothing. A setting whose value is None is left out."""
    lines = files(__package__).joinpath(template).read_text(encoding="utf-8").splitlines(True)
    unset = [f"${name}" for name, value in values.items() if value is None]
    settings = Template("".join(line for line in lines if not any(u in line for u in unset)))
    as_toml = json.JSONEncoder(ensure_ascii=False, separators=(", ", " = ")).encode
    quoted = {name: as_toml(value) for name, value in values.items()}
    texts = {folder / "prompts" / name: text for name, text in prompts.items()}
    texts[folder / FILE] = settings.safe_substitute(quoted)
    for path in reversed(texts):
        if path.exists():
            raise InputError(f"{path} already exists. Choose another folder, or edit that study.")
    if not (folder / ".gitignore").exists():
        texts[folder / ".gitignore"] = _IGNORED
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder for the study.")
    (folder / "prompts").mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        write_text(path, text)
    return list(texts)
