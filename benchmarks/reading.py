"""How fast files are read, and in how much memory, each in a process of its own.

python benchmarks/reading.py [SCALE]     # 0.1 for a tenth of the rows; it writes 2 GB at 1
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STREAM = "sum(1 for _ in read_rows(path))"
TABLE = "len(read_table(path))"
NOTES = "Asked about pricing, and said they'd sign after the trial. " * 16


def write(path: Path, rows: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        if path.name == "items.csv":
            file.write("id,title,notes,value\n")
            file.writelines(f'{n:07},Café owner,"{NOTES}",{n}\n' for n in range(rows))
        elif path.name == "items.jsonl":
            shared = {"title": "Café owner", "notes": NOTES}
            file.writelines(json.dumps({"id": n, **shared, "value": n}) + "\n" for n in range(rows))
        else:
            file.write("id,judge,human,score\n")
            labels = ["pass"] + [""] * 999
            file.writelines(f"{n},fail,{labels[n % 1000]},0.{n % 997}\n" for n in range(rows))


def measure(path: Path, work: str, rows: int) -> str:
    code = f"from trueup.data.files import *; path = {str(path)!r}; assert {work} == {rows}"
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-c", code]).pid, 0)
    if status:
        raise SystemExit(f"reading {path.name} failed")
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    memory = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return f"{wall:.1f} | {cpu:.1f} | {memory:,.0f}"


def main(scale: float) -> None:
    print("| Work | Rows | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|--:|")
    for title, name, work, full in (
        ("Stream CSV, 1 KB a row", "items.csv", STREAM, 1_000_000),
        ("Stream JSONL, 1 KB a row", "items.jsonl", STREAM, 1_000_000),
        ("Load CSV, 4 columns", "verdicts.csv", TABLE, 5_000_000),
    ):
        rows = round(full * scale)
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, name), rows)
            print(f"| {title} | {rows:,} | {measure(path, work, rows)} |", flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 1)
