"""Control characters, which a terminal or browser would obey instead of showing."""

import re

# Control codes but tab and newline, overrides of text direction, and what UTF-8 or XML cannot hold.
_CONTROLS = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def visible(text: str) -> str:
    r"""The text with those characters spelled out.

    >>> print(visible("\x1b[2Jgone"))
    \x1b[2Jgone
    """
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
