"""The manual's walk-throughs run as written, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from support import ROOT
from support.provider import Provider
from support.studies import cli, invoke

import trueup
from trueup.study.commands.init import MODELS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def follow(page, folder, **environment):
    """Do what a page's `sh`, `python` and named `toml` blocks say; gives each command's output."""
    said, env = [], os.environ | {"COLUMNS": "400"} | environment
    text = (ROOT / "docs" / page).read_text()
    for kind, block in re.findall(BLOCK, text):
        if kind == "python":
            subprocess.run([sys.executable, "-c", block], cwd=folder, env=env, check=True)
        elif named := re.match(r"# (added to )?(\w+\.toml)\n", block):
            with (folder / named[2]).open("a" if named[1] else "w") as file:
                file.write(block)
        for line in block.splitlines() if kind == "sh" else ():
            program, *arguments = shlex.split(line, comments=True)
            if program == "cd":
                folder /= arguments[0]
            elif program == "mkdir":
                (folder / arguments[0]).mkdir()
            elif program == "cp":
                shutil.copy(*(folder / name for name in arguments))
            else:
                ended = cli(folder, *arguments, env=env)
                expected = int(line[-1]) if "# exit code" in line else 0
                assert (program, ended.returncode) == ("trueup", expected), (line, ended)
                said.append((shlex.join(arguments), ended.stdout))
    return said


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    with Provider(lambda call: "yes" if "sign" in call.text else "no") as provider:
        said = dict(
            follow("tutorial.md", tmp_path, OPENAI_API_BASE=provider.url, OPENAI_API_KEY="k")
        )
    assert 0 < provider.count <= 2000
    assert "Corrected" in said["report"] and "EMEA" in said["report --by region"]


@pytest.mark.slow
def test_the_tutorial_with_no_key(tmp_path):
    said = dict(follow("tutorial.md", tmp_path, **dict.fromkeys(MODELS, "")))
    assert "is measured" in said["audit --sheet round.csv"] and "per 1,000" in said["report"]


@pytest.mark.slow
def test_the_week(tmp_path):
    said = follow("week.md", tmp_path)
    last = dict(said)
    assert "agent-1 is better" in last["compare"]
    trial, whole = (text.splitlines()[0] for command, text in said if "--judges" in command)
    assert "not yet known" in trial and "main comes first, and is better" in whole
    assert re.search(r"Judge .* 13 +2 ", last["cases"])
    assert "agent-2 is better" in last["compare agent-1 agent-2"]
    before, after = (text for command, text in said if command == "history")
    assert "200 (200 carried)" in before and "400 (200 carried)" in after


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guides") / "trueup-demo"
    trueup.Study.demo(folder)
    return folder


def opening(page):
    """A guide's text before its first section."""
    return page.read_text().split("\n## ")[0]


def words(text):
    """Without line breaks, rules and dates, which differ from one terminal and day to the next."""
    return " ".join(re.sub(r"─+|\d{4}-\d\d-\d\d", "", text).split())


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.parent.name == "guides" and "```console" in opening(page)],
    ids=lambda page: page.name,
)
def test_a_guide_opens_with_real_output(page, demo, tmp_path):
    folder = shutil.copytree(demo, tmp_path / demo.name)
    for kind, block in re.findall(BLOCK, opening(page)):
        if block.startswith("# added to trueup.toml"):
            with (folder / "trueup.toml").open("a") as file:
                file.write(block)
        elif kind == "console":
            steps = re.findall(r"^\$ trueup (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
            for command, quoted in steps:
                said = words(invoke(folder, *shlex.split(command)).stdout)
                for part in quoted.split("...\n"):
                    assert words(part) in said
            assert quoted.strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
