"""Images in a study: from the data file to the judge, the annotator and the report."""

import json
import shutil
import sqlite3

import pytest
from support.images import base64, block, chat, picture, serving, uri
from support.studies import edit, make_study, store_verdicts
from support.wires import Wires

from trueup import InputError, Study
from trueup.core.records import Verdict
from trueup.data import images, limits
from trueup.data.store.migrations import MIGRATIONS, has_attachment

RED, BLUE = picture(), picture("blue")


@pytest.fixture
def wires():
    with Wires() as running:
        yield running


@pytest.fixture
def study(tmp_path, wires):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "red.png").write_bytes(RED)
    (tmp_path / "private.png").write_bytes(BLUE)
    return make_study(tmp_path / "study", f'model = "openai/gpt-4o-mini"\napi_base = "{wires.url}"')


def add(study, *cells, **options):
    file = study.path.parent / "data" / "items.jsonl"
    file.write_text("\n".join(json.dumps({"id": f"i{n}", "text": c}) for n, c in enumerate(cells)))
    return study.add(file, **options)


def setting(study, line):
    edit(study, "[items]", f"[items]\n{line}")


def unjudged(study, **options):
    return study.judge(**options).judges[0].unjudged


def sent(wires, data):
    return sum(base64(data) in str(call.body) for call in wires.calls)


def test_paths_are_copied_so_the_study_can_move(study, wires, tmp_path):
    add(study, "red.png", ["red.png"], chat(block("./red.png")), "n/a", "red.png")
    shutil.rmtree(tmp_path / "data")
    moved = Study(shutil.copytree(study.path, tmp_path / "moved"))
    assert unjudged(moved) == {}
    assert (wires.count, sent(wires, RED)) == (3, 2)
    assert not any("images" in name for name in moved.table())
    given = []
    moved.judge(lambda item: given.append(item["text"]) or "no")
    assert given[:3] == [uri(RED), [uri(RED)], chat(block(uri(RED)))]


def test_a_changed_file_is_a_changed_item(study, tmp_path):
    add(study, "red.png")
    assert add(study, "red.png").added == 0
    (tmp_path / "data" / "red.png").write_bytes(BLUE)
    with pytest.raises(InputError, match="row 1.*another image at 'red.png'"):
        add(study, "red.png")
    add(study, "red.png", run="later")
    first, later = (study.store.items.contents(run, ["text"]) for run in study.runs("*"))
    assert set(first.values()).isdisjoint(later.values())


@pytest.mark.parametrize("path", ["../private.png", "{}/private.png", "link.png"])
def test_paths_stay_inside_the_folder(study, wires, tmp_path, path):
    (tmp_path / "data" / "link.png").symlink_to(tmp_path / "private.png")
    with pytest.raises(InputError, match="row 2: image path outside"):
        add(study, "red.png", path.format(tmp_path))
    add(study, chat(block(path.format(tmp_path))))
    assert unjudged(study) == {"image path outside the data file's folder": 1}
    assert wires.count == 0


def test_a_missing_or_large_file_is_refused(study, monkeypatch):
    with pytest.raises(InputError, match="row 2: image file not found: 'gone.png'"):
        add(study, "red.png", "gone.png")
    monkeypatch.setattr(limits, "IMAGE", 10)
    with pytest.raises(InputError, match="row 1: image over 20 MB"):
        add(study, "red.png")


@pytest.mark.parametrize(
    "cells", [("I saved it as chart.png", "logo.png"), ("red.png", "Hello", "Goodbye")]
)
def test_text_that_ends_in_png_stays_text(study, wires, cells):
    add(study, *cells)
    assert unjudged(study) == {} and not sent(wires, RED)
    assert cells[0] in str([call.body for call in wires.calls])


def test_file_names_with_no_files_are_pointed_out(study):
    assert "looks like file names" in str(add(study, "shots/1.png", "shots/2.png", '["a" or "b"]'))


def test_rows_without_ids_can_be_added_again(study):
    with serving({"/a.png": RED}) as server:
        edit(study, 'id = "id"', f'image_hosts = ["{server.host}"]')
        assert [add(study, f"{server.url}/a.png", "red.png").added for _ in "12"] == [2, 0]


def test_remove_deletes_an_items_image(study, tmp_path):
    (tmp_path / "data" / "blue.png").write_bytes(BLUE)
    add(study, "red.png", "blue.png")
    study.judge()
    study.remove(item="i0")
    held = b"".join(file.read_bytes() for file in study.path.rglob("*") if file.is_file())
    assert base64(BLUE).encode() in held and base64(RED).encode() not in held


def test_images_can_be_declared_or_turned_off(study, wires):
    setting(study, "images = []")
    add(study, "red.png")
    assert unjudged(study) == {} and not sent(wires, RED)
    edit(study, "images = []", 'images = ["text"]')
    with pytest.raises(InputError, match="added with 'text' as text"):
        study.judge()


def test_a_url_is_fetched_only_once_its_host_is_listed(study, wires):
    with serving({"/a.png": BLUE}) as other:
        pages = {"/a.png": RED, "/same.png": "/a.png", "/away.png": f"{other.url}/a.png"}
        with serving(pages) as own:
            urls = [own.url + path for path in (*pages, "/gone.png")]
            add(study, *urls, f"http://{own.host}@{other.host}/a.png", chat(block(urls[0])))
            assert unjudged(study, dry_run=True) == unjudged(study) == {images.NOT_FETCHED: 6}
            assert own.asked == wires.calls == []
            setting(study, f'image_hosts = ["{own.host}"]')
            assert unjudged(study) == {
                images.NOT_FETCHED: 1,
                "image URL that redirects elsewhere": 1,
                "image URL that gives HTTP 404": 1,
            }
        assert other.asked == []
    assert sent(wires, RED) == wires.count == 2
    assert own.host not in str([call.body for call in wires.calls])


def test_a_sheet_says_that_it_cannot_show_them(study, tmp_path):
    add(study, "red.png", "red.png", "words")
    study.sample(3)
    pushed = study.push(sheet=tmp_path / "sheet.csv")
    assert pushed.not_shown == 2 and "A sheet cannot show images" in str(pushed)
    assert (tmp_path / "sheet.csv").read_text().count("[image] (a sheet cannot show") == 2


def as_released(study, tmp_path, steps):
    """A copy of a study of four items, each with a verdict, in an earlier format."""
    store_verdicts(study, {f"i{n}": Verdict("yes") for n in range(4)})
    old = make_study(tmp_path / "old", settings=(study.path / "trueup.toml").read_text())
    db = sqlite3.connect(old.private / "store.sqlite", isolation_level=None)
    db.create_function("has_attachment", 2, has_attachment)
    statements = [each for step in list(MIGRATIONS.values())[:steps] for each in step]
    db.executescript(";".join([*statements, f"PRAGMA user_version = {steps}"]))
    db.execute("ATTACH ? AS new", [str(study.store.db.path)])
    for table in ("events", "runs", "items", "records", "judges", "verdicts"):
        names = ", ".join(row[1] for row in db.execute(f"PRAGMA main.table_info({table})"))
        db.execute(f"INSERT INTO main.{table} SELECT {names} FROM new.{table}")
    db.close()
    return old


def test_earlier_verdicts_on_base64_text_stop_counting(study, tmp_path):
    add(study, f"See {uri(RED)}", chat(block(uri(RED))), "words", f"({uri(RED)})")
    old = as_released(study, tmp_path, 2)
    assert old.table()["bad.verdict"].isna().tolist() == [True, False, False, True]
    (done,) = old.judge().judges
    assert (done.items, done.unjudged) == (2, {})


def test_earlier_verdicts_on_a_placeholder_stop_counting(study, tmp_path):
    add(study, chat(block(uri(RED))), "[image]", chat({"type": "input_audio"}), chat())
    old = as_released(study, tmp_path, 1)
    table = old.table()
    assert table["bad.verdict"].isna().tolist() == [True, False, True, False]
    assert table["bad.unjudged"].iloc[0] == "judged without its image or file"
    (done,) = old.judge().judges
    assert (done.items, done.unjudged) == (2, {"holds audio that cannot be shown": 1})


def test_cheap_says_where_there_is_no_such_tier(study, wires):
    add(study, "words")
    assert "has no half-price tier" in str(study.judge(cheap=True))
    edit(study, "gpt-4o-mini", "gpt-6-luna")
    assert study.judge(cheap=True).judges[0].notes == ()
    assert [call.body.get("service_tier") for call in wires.calls] == [None, "flex"]


@pytest.mark.slow
def test_mistakes_show_their_images_and_the_page_names_no_address(study):
    svg = block(uri(b"<svg onload='alert(1)'/>", "image/svg+xml"))
    add(
        study,
        *(
            chat(block(uri(picture(size=(n, 9)))), svg, block("http://127.0.0.1:1/a.png"))
            for n in range(1, 21)
        ),
    )
    study.judge(lambda item: "no")
    study.label(dict.fromkeys(study.sample(20).ids, "yes"), annotator="simulated")
    page = study.disagreements(with_test=True).to_html()
    assert page.count('<img src="data:image/webp;base64,') == page.count("<img") == 20
    assert "127.0.0.1" not in page and "svg+xml" not in page and "not shown: image URL" in page
