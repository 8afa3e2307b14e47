"""Agent logs, sheets, `sync`, `remove` and `annotators`, at a usual size and ten times it.

    python benchmarks/features_speed.py [logs] [study] [--times 1 10] [--python]

Each command, or with --python each call, is timed as a whole process. All data is simulated.
"""

import argparse
import csv
import json
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from million import SETTINGS, measure, write_items

TRACES, STEPS = 1000, 3  # of a log, and tool calls in each trace
ITEMS, LABELS, PEOPLE = 10_000, 300, 3
LOG_SETTINGS = """
[items]
id = "id"
show = ["messages"]
[questions.bad]
ask = "Is it bad?"
answers = ["yes", "no"]
positive = "yes"
"""


def conversation(trace: int) -> list[dict]:
    said = [{"role": "user", "content": f"Where is order {trace}? " * 10}]
    for step in range(STEPS):
        function = {"name": "find", "arguments": json.dumps({"order": trace, "page": step})}
        call = {"id": f"call-{trace}-{step}", "type": "function", "function": function}
        said.append({"role": "assistant", "content": None, "tool_calls": [call]})
        said.append({"role": "tool", "tool_call_id": call["id"], "content": f"Depot {step}. " * 20})
    return [*said, {"role": "assistant", "content": f"Order {trace} is on its way. " * 10}]


def entries(log: str, trace: int) -> Iterator[dict]:
    """One trace's lines. A tracing tool logs each call to the model with all that came before."""
    said, id = conversation(trace), f"t{trace}"
    if log in ("chats", "inspect"):
        yield {"id": id, "messages": said} | ({"epoch": 1} if log == "inspect" else {})
        return
    if log == "langsmith":
        yield {"id": id, "run_type": "chain", "start_time": "0", "inputs": {"messages": said[:1]}}
    for end in range(1, len(said), 2):
        sent, reply, own, at = said[:end], said[end], f"{id}-{end}", f"{end:03}"
        if log == "langsmith":
            run = {"id": own, "parent_run_id": id, "run_type": "llm", "start_time": at}
            yield run | {"inputs": {"messages": sent}, "outputs": {"choices": [{"message": reply}]}}
        elif log == "langfuse":
            step = {"id": own, "traceId": id, "type": "GENERATION", "startTime": at}
            yield step | {"input": json.dumps(sent), "output": reply}
        else:
            sides = {"gen_ai.input.messages": sent, "gen_ai.output.messages": [reply]}
            pairs = [{"key": k, "value": {"stringValue": json.dumps(v)}} for k, v in sides.items()]
            span = {"traceId": id, "spanId": own, "startTimeUnixNano": at, "attributes": pairs}
            yield {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


def logs(folder: str, times: int) -> Iterator[tuple[str, str]]:
    """Each command and its call. The next step is prepared only once the last has run."""
    Path(folder, "trueup.toml").write_text(LOG_SETTINGS)
    for log in ("chats", "inspect", "langsmith", "langfuse", "otel"):
        lines = (json.dumps(each) for n in range(TRACES * times) for each in entries(log, n))
        with Path(folder, name := f"{log}.json").open("w") as file:
            if log == "inspect":
                file.write('{"eval": {"task": "orders", "model": "simulated"}, "samples": [')
                file.writelines(("," if n else "") + line for n, line in enumerate(lines))
                file.write("]}")
            else:
                file.writelines(f"{line}\n" for line in lines)
        yield f"add {name}", f"add({name!r})"


def fill(blank: Path, filled: Path, people: int) -> None:
    """Two people answer each task, and one answer in ten is random."""
    dice = random.Random(0)
    with blank.open(encoding="utf-8-sig") as given, filled.open("w", newline="") as file:
        writer = csv.DictWriter(file, (reader := csv.DictReader(given)).fieldnames)
        writer.writeheader()
        for row in reader:
            truth = "yes" if dice.random() < 0.15 else "no"
            for person in dice.sample(range(people), 2):
                answer = dice.choice(["yes", "no"]) if dice.random() < 0.1 else truth
                writer.writerow(row | {"bad": answer, "annotator": f"simulated {person}"})


def study(folder: str, times: int) -> Iterator[tuple[str, str]]:
    Path(folder, "trueup.toml").write_text(SETTINGS)
    write_items(Path(folder, "items.csv"), ITEMS * times)
    yield "add items.csv --judge gpt", "add('items.csv', judge='gpt')"
    yield f"sample {LABELS * times}", f"sample({LABELS * times})"
    for sheet in ("blank.xlsx", "blank.csv"):
        yield f"push --sheet {sheet}", f"push(sheet={sheet!r})"
    fill(Path(folder, "blank.csv"), Path(folder, "filled.csv"), PEOPLE * times)
    yield "pull filled.csv", "pull('filled.csv')"
    yield "annotators", "annotators()"
    yield "sync", "sync()"
    yield "remove --item 0000007 --yes", "remove(item='0000007', yes=True)"
    yield "sync", "sync()"
    yield "remove --run items --yes", "remove(run='items', yes=True)"


if __name__ == "__main__":
    cases = {case.__name__: case for case in (logs, study)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10], help="the usual size")
    parser.add_argument("--python", action="store_true")
    given = parser.parse_args()
    print("| Command | Seconds | CPU seconds | Peak MB | Size |\n|---|--:|--:|--:|---|")
    for case in given.cases:
        for times in given.times:
            with tempfile.TemporaryDirectory() as folder:
                for command, call in cases[case](folder, times):
                    measure(folder, f"Study().{call}" if given.python else command, f"× {times}")
