"""`init`: a new study's settings and starter prompt."""

import json
from importlib.resources import files
from pathlib import Path
from string import Template

from trueup import prompts
from trueup.core.errors import InputError
from trueup.data.drafts import write_text
from trueup.study.settings import FILE
from trueup.study.workspace import StrPath

MODEL = "openai/gpt-6-luna"
_OPTIONS = {"reasoning_effort": "none"}  # or else MODEL takes no temperature and gives no logprobs
_IGNORED = "# Credentials, items and labels stay out of git. Back this folder up.\n.trueup/\n"


def init(path: StrPath, *, model: str = MODEL, rubric: str = "general") -> None:
    """Write a commented trueup.toml and a starter prompt, from one of the shipped rubrics."""
    prompt, options = prompts.starter(rubric), _OPTIONS if model == MODEL else {}
    write_study(Path(path), "starter.toml", {"outcome.md": prompt}, model=model, options=options)


def write_study(folder: Path, template: str, prompts: dict[str, str], **values: object) -> None:
    """Write a study's files from a settings template, and overwrite nothing."""
    settings = Template(files(__package__).joinpath(template).read_text(encoding="utf-8"))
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
