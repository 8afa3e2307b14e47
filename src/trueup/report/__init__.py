"""One result, several renderings.

Each kind of result is described once, as `blocks`, by a module in `pages`. The modules in
`renderers` turn any blocks into terminal output, Markdown, HTML or a matplotlib figure. `format`
writes numbers as text, and `plots` draws intervals and bands.
"""

from trueup.report.renderers import render, show

__all__ = ["render", "show"]
