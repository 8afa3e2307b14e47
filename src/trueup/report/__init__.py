"""One result, several renderings.

Each kind of result is described once, as `blocks`, in a module of its own here. The modules in
`forms` turn any blocks into terminal output, Markdown or HTML. `words` formats figures, and `plots`
draws intervals and bands.
"""

from trueup.report.forms import render, show

__all__ = ["render", "show"]
