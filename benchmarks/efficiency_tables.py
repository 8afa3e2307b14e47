"""Coverage and label savings: prints every cell, and redraws the plot of docs/measurements.md.

python benchmarks/efficiency_tables.py [REPEATS] [--data DIR] [--keep FOLDER]

The plot is redrawn only with the public data.
"""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

import efficiency
import further_populations
import numpy as np
import pandas as pd
import public_data
from efficiency import CELL
from efficiency_plot import plot
from populations import populations

ROOT = Path(__file__).resolve().parent.parent
FURTHER_LABELS = 100
# For each of the harness's figures: its name here, whether more is better, its two targets.
TARGETS = {
    "coverage": ("Coverage, worst cell", True, 0.93, 0.93),
    "tpr_coverage": ("TPR coverage, worst cell", True, 0.93, 0.93),
    "tnr_coverage": ("TNR coverage, worst cell", True, 0.93, 0.93),
    "bias": ("Bias as a share of error, worst cell", False, 0.2, 0.2),
    "saving_judgy": ("Saving over judgy", True, 3.2, None),
    "saving_ppi_py": ("Saving over ppi_py", True, 1.3, 10),
    "saving_best": ("Saving over each cell's best peer", True, 1.1, 1.35),
    "width_vs_honest": ("Width over the narrowest peer that covers 93%", False, 0.88, 0.88),
    "tpr_tnr_width": ("Width of the TPR and TNR intervals", False, 0.2, 0.29),
}


def show(title: str, table: pd.DataFrame) -> None:
    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    lines = ("| " + " | ".join(map(str, row)) + " |" for row in rows)
    print(f"## {title}\n", *lines, "", sep="\n")


def formatted(column: pd.Series, form: str) -> pd.Series:
    return column.map(lambda value: "" if pd.isna(value) else format(value, form))


def against_targets(summary: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for figure, (name, rising, *targets) in TARGETS.items():
        row = [name]
        for kind, target in zip(("rate", "cost"), targets, strict=True):
            if target is None:
                row += ["", ""]
                continue
            value = summary.at[kind, figure]
            met = value >= target if rising else value <= target
            row.append(f"{value:.{2 if 'saving' in figure else 3}f}{'' if met else ' (missed)'}")
            row.append(f"{'≥' if rising else '≤'} {target:g}")
        rows.append(row)
    return pd.DataFrame(rows, columns=["Figure", "Rate", "Target", "Cost", "Target"])


def beside_peers(cells: pd.DataFrame, peers: pd.DataFrame, target: str) -> pd.DataFrame:
    ours = cells.xs(target, level="target")
    theirs = peers.xs(target, level="target")
    best = theirs.sort_values("error", kind="stable").groupby(level=[0, 1]).head(1)
    best = best.reindex(ours.index)
    columns = {
        "Coverage": formatted(ours.coverage, ".1%"),
        "Width": formatted(ours.width, ".2f"),
        "Error": formatted(ours.error, ".3f"),
        "Best peer": best.peer,
        "Its coverage": formatted(best.coverage, ".1%"),
        "Its width": formatted(best.width, ".2f"),
        "Saving": formatted(ours.saving_best, ".2f"),
        "Width over honest": formatted(ours.width_vs_honest, ".2f"),
    }
    table = pd.DataFrame(columns)
    for name, lost in (
        ("Saving", ours.saving_best.round(2) < 1),
        ("Width over honest", ours.width_vs_honest.round(2) > 1),
    ):
        table[name] = table[name].mask(lost, "**" + table[name] + "**")
    return table.rename_axis(["Population", "Labels"]).reset_index()


def known_judge_error(frame: pd.DataFrame, target: str) -> float:
    """The relative error if draws go by stakes and each verdict's true share is known."""
    stakes = frame.stakes if target == "cost" else pd.Series(1.0, frame.index)
    misses = (frame.human - frame.groupby("judge").human.transform("mean")) ** 2
    variance = stakes.sum() * (stakes * misses).sum() / FURTHER_LABELS
    return np.sqrt(variance) / (stakes * frame.human).sum()


def measure_further(repeats: int) -> pd.DataFrame:
    jobs = [(p, t) for p in further_populations.populations() for t in ("rate", "cost")]
    with ProcessPoolExecutor() as pool:
        runs = [pool.submit(efficiency.measure, *job, FURTHER_LABELS, repeats) for job in jobs]
        cells = pd.DataFrame(run.result() for run in runs).set_index(CELL)
    baseline = [known_judge_error(population.frame, target) for population, target in jobs]
    return cells.assign(saving=(baseline / cells.error) ** 2)


def further_table(cells: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for target in ("rate", "cost"):
        ours = cells.xs(target, level="target").droplevel("labels")
        for name, form, overall in (
            ("coverage", ".1%", ours.coverage.min()),
            ("bias", ".2f", ours.bias.max()),
            ("saving", ".2f", np.exp(np.log(ours.saving).mean())),
        ):
            column = pd.concat([ours[name], pd.Series({"**Worst; mean saving**": overall})])
            columns[f"{target.title()}: {name}"] = formatted(column, form)
    return pd.DataFrame(columns).rename_axis("Population (stakes)").reset_index()


def kept(folder: Path | None, name: str, measure: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    if folder is None:
        return measure()
    path = folder / f"{name}.csv"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        measure().to_csv(path)
    return pd.read_csv(path, index_col=CELL)


def main() -> None:
    parser = public_data.parser(__doc__, 1000)
    parser.add_argument("--keep", type=Path, help="save each cell's figures here, and reuse them")
    options = public_data.parse(parser)
    repeats, scope = options.repeats, "all" if public_data.available() else "simulated"

    cells = kept(
        options.keep, f"peers-{scope}-{repeats}", lambda: efficiency.compare(populations(), repeats)
    )
    peers = efficiency.read_peers()
    show("Against the targets", against_targets(efficiency.summarise(cells)))
    show("Rates", beside_peers(cells, peers, "rate"))
    show("Costs", beside_peers(cells, peers, "cost"))
    if public_data.available():
        plot(cells, peers, ROOT / "docs" / "efficiency.png")

    fewer = max(repeats // 2, 1)
    further = kept(options.keep, f"further-{scope}-{fewer}", lambda: measure_further(fewer))
    show("Further populations", further_table(further))
    print(f"Worst TPR or TNR coverage there: {further.filter(like='_coverage').min().min():.1%}")


if __name__ == "__main__":
    main()
