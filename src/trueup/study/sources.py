"""`validate FILE`: the report's analysis on any table, with no study."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from trueup.data.files import read_costs, read_table
from trueup.data.meanings import Meanings, MeaningsLike
from trueup.data.text import StrPath, naming
from trueup.validation.validate.api import validate
from trueup.validation.validate.results import Result

DESIGN_COLUMNS = re.compile(r"selected|inclusion(_\d+)?|sample_(round|order|part|tuned)")


def validate_file(
    file: StrPath,
    *,
    judge: str,
    human: str,
    evidence: Sequence[str] = (),
    costs: StrPath | None = None,
    cluster: str | None = None,
    by: str | None = None,
    means: MeaningsLike = (),
    **options: Any,
) -> Result:
    matrix = None if costs is None else read_costs(costs)
    frame = read_labelled(
        file, [judge, human, *evidence, cluster, by, *(matrix.columns if matrix else ())]
    )
    meanings = Meanings(means)
    for name in (judge, human):
        if meanings or frame[name].dtype == object:
            frame[name] = frame[name].astype(object).map(meanings)
    with naming(file):
        return validate(
            frame,
            judge=judge,
            human=human,
            evidence=evidence,
            costs=matrix,
            cluster=cluster,
            by=by,
            **options,
        )


def read_labelled(file: StrPath, columns: Iterable[str | None]) -> pd.DataFrame:
    """The named columns, and any that record how trueup drew the labelled rows."""
    return read_table(file, filter(None, columns), optional=DESIGN_COLUMNS)
