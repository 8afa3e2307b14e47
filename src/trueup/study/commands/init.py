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
_IGNORED = "# Credentials, items and labels stay out of git. Back this folder up.\n.trueup/\n"


def init(path: StrPath, *, model: str = MODEL, rubric: str = "general") -> None:
    """Write a commented trueup.toml and a starter prompt, from one of the shipped rubrics."""
    write_study(Path(path), "starter.toml", {"outcome.md": prompts.starter(rubric)}, model=model)


def write_study(folder: Path, template: str, prompt_files: dict[str, str], **values: str) -> None:
    """Write a study's files from a settings template, and overwrite nothing."""
    settings = Template(files(__package__).joinpath(template).read_text(encoding="utf-8"))
    quoted = {name: json.dumps(value, ensure_ascii=False) for name, value in values.items()}
    texts = {folder / "prompts" / name: text for name, text in prompt_files.items()}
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
