"""A prompt as plain text for a model to rewrite, and that model's text as a safe prompt."""

import json
import re
from dataclasses import dataclass

from trueup.core.questions import Question
from trueup.prompts.template import lay_out

_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_TOP_COMMENTS = re.compile(r"(\s*\{#.*?#\}\n?)*", re.S)
_WHOLE_ITEM = "{{ item }}"


@dataclass(frozen=True)
class EditablePrompt:
    text: str  # as the judge reads it, with placeholders for the columns that the prompt places
    placeholders: tuple[str, ...]
    comments: str  # those at the top of the file. No model is sent them.

    @classmethod
    def of(cls, prompt: str, question: Question, show: tuple[str, ...]) -> "EditablePrompt":
        def placeholder(columns: tuple[str, ...]) -> str:
            if columns == show:
                return _WHOLE_ITEM
            if re.search(rf"\{{\{{\s*{re.escape(columns[0])}\s*\}}\}}", prompt):
                return f"{{{{ {columns[0]} }}}}"
            return f"{{{{ item[{json.dumps(columns[0], ensure_ascii=False)}] }}}}"

        layout = lay_out(prompt, question, show)
        *rest, last = layout.rest
        placed = {column for part in rest if not isinstance(part, str) for column in part}
        unplaced = tuple(column for column in show if column not in placed)
        # trueup puts these columns last by itself.
        if last != unplaced or (rest and not str(rest[-1]).endswith("\n\n")):
            rest.append(last)
        gaps = {part: placeholder(part) for part in rest if not isinstance(part, str)}
        body = "".join(part if isinstance(part, str) else gaps[part] for part in rest)
        comments = _TOP_COMMENTS.match(prompt)
        text = f"{layout.stable}\n\n{body}".strip()
        return cls(text, tuple(gaps.values()), comments[0] if comments else "")

    def prompt(self, text: str) -> str:
        """A prompt file for `text`. Only the known placeholders are template code.

        >>> print(EditablePrompt("", ("{{ a }}",), "").prompt("{{ a }} {{ b }} {% c"), end="")
        {{ a }} {{ "{" }}{ b }} {{ "{" }}% c
        """
        code = "|".join([*map(re.escape, self.placeholders), r"(\{(?=[{%#]))"])
        plain = _CONTROLS.sub("", text).strip()
        return f"{self.comments}{re.sub(code, _escaped, plain)}\n"


def _escaped(found: re.Match[str]) -> str:
    return '{{ "{" }}' if found[1] else found[0]
