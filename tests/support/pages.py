"""Results made straight from blocks, and text that would act if it were not escaped."""

from dataclasses import dataclass

from trueup.core.results import Rendered
from trueup.report import blocks as b
from trueup.report.plots import Interval, intervals, percent_ticks

HOSTILE = [
    "<script>document.title = 'ran'</script>",
    '"><img src=missing.png onerror="document.title = \'ran\'">',
    "</summary></style></title></svg><b>bold</b> &amp;",
    "{{ 7 * 7 }} {% raw %} ${x}",
    "[bold red]rich[/] [/nothing] :smile:",
    "**a** _b_ `c` ~~d~~ [e](f) ![g](h) | i \\",
    "# heading",
    "1. item",
    "- item",
    "``` fence",
    "$\\frac{1}{ and $5",
    "\x1b[2J\x07\x00\r\x9b \u202eevil \ud800",
    "@team 日本語",
]


@dataclass(frozen=True)
class Page(Rendered):
    blocks: list


b.describes(Page, lambda page: page.blocks)


def hostile_page(texts=HOSTILE):
    """Each text in every place where a block holds words."""
    blocks = []
    for t in texts:
        blocks += [b.Title(t, t), b.Heading(t), b.Lead(t), b.Text(t), b.Note(t), b.Code(t)]
        blocks += [b.Fold(t, [b.Quote(t, t)]), b.Table([t, t], [[t, b.Mark(t, "bad", t)]], t, t)]
    rows = [Interval(t, 0.5, t) for t in texts]
    return Page([*blocks, intervals(texts[0], rows, percent_ticks, rules=[(0.2, texts[-1])])])
