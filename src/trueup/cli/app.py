"""The commands, in groups. Each imports its code only when it runs, so that --help is fast."""

from collections import Counter
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from trueup import __version__
from trueup.cli import analyse, audit, checks, decide, improve, items, labels, results, sharing
from trueup.core.errors import InputError

GROUPS: dict[str, list[Any]] = {
    "The whole job": [audit.audit],
    "The same in steps": [
        items.init,
        items.add,
        items.judge,
        labels.sample,
        labels.studio,
        labels.push,
        labels.pull,
        results.report,
        results.failures,
    ],
    "Look around": [items.demo, results.status, results.export],
    "Manage labels": [analyse.plan, labels.review, labels.annotators, labels.keep_labels],
    "Improve the judge": [improve.disagreements, improve.improve, improve.probe, checks.cases],
    "Compare and monitor runs": [analyse.compare, checks.check, checks.history],
    "Share and correct a study": [sharing.sync, sharing.remove, sharing.rename],
    "Act on probabilities": [decide.calibrate, decide.decide],
    "Without a study": [analyse.validate],
}


class _GroupedHelp(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, functions in GROUPS.items():
            names = [function.__name__.replace("_", "-") for function in functions]
            rows = [(n.ljust(width), self.commands[n].get_short_help_str(100)) for n in names]
            with formatter.section(title):
                formatter.write_dl(rows)


class _StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second value for an option that takes one. The parser would keep the last."""
        *_, typed = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(typed).items():
            single = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if single and times > 1:
                raise InputError(
                    f"{option.opts[0]} is given {times} times, but takes one value. Keep one, "
                    "and run the command again for each other value."
                )
        return super().parse_args(ctx, args)


app = typer.Typer(
    cls=_GroupedHelp,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _version(asked: bool) -> None:
    if asked:
        print(f"trueup {__version__}")
        raise typer.Exit


@app.callback()
def trueup(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Measure an LLM judge against people's labels, and correct the rate and cost it reports.

    Start with `trueup demo` or `trueup audit FILE`. Study commands work in the study's folder.
    """


for group in GROUPS.values():
    for command in group:
        app.command(cls=_StrictCommand)(command)
