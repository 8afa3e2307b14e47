"""Finding a prompt: a shipped rubric, or a file in the study."""

from pathlib import Path

from trueup.core.errors import InputError, suggest
from trueup.data.text import read_text

RUBRICS = ("general", "task_success", "groundedness", "reference", "policy", "tool_use")
_SHIPPED = Path(__file__).parent / "rubrics"
_GUIDE = """\
{# Guidance for the judge: what counts, and how to settle the hard cases.
   trueup adds the question, its answers, the reply format and the item.
   To place them yourself: {{ ask }}, {{ answers }}, {{ item }}, or one shown column by name.
   Comments like this one are not sent. #}
"""


def starter(name: str = "general") -> str:
    """The text of a new prompt file, which judges exactly as the rubric of that name does."""
    if name not in RUBRICS:
        raise InputError(f"there is no rubric {name!r}. {suggest(name, RUBRICS)}")
    return _GUIDE + load(name, _SHIPPED)


def load(name_or_path: str | Path, folder: str | Path = ".") -> str:
    """A shipped rubric by its name, or else the prompt file at that path from `folder`."""
    if name_or_path in RUBRICS:
        return (_SHIPPED / f"{name_or_path}.md").read_text(encoding="utf-8")
    path = Path(folder, name_or_path)
    if not path.is_file():
        files = (file.relative_to(folder).as_posix() for file in Path(folder).glob("prompts/*"))
        hint = suggest(name_or_path, [*sorted(files), *RUBRICS])
        raise InputError(f"prompt {str(name_or_path)!r} is neither a file nor a rubric. {hint}")
    return read_text(path)
