import ast
from collections import Counter
from importlib import import_module

from support.every_result import SOURCE, result_classes

from trueup.report.blocks import described
from trueup.report.pages import PAGES


def test_every_result_has_a_page_and_every_page_a_result():
    classes = result_classes()
    assert sorted(PAGES) == sorted(each.__name__ for each in classes)
    for each in classes:
        page = import_module(f"trueup.report.pages.{PAGES[each.__name__]}")
        assert described.registry[each].__module__ == page.__name__


def test_no_class_of_a_page_shares_its_name():
    names = {
        path: [
            n.name for n in ast.parse(path.read_text("utf-8")).body if isinstance(n, ast.ClassDef)
        ]
        for path in SOURCE.rglob("*.py")
    }
    times = Counter(name for own in names.values() for name in own)
    ours = [
        name for path, own in names.items() if SOURCE / "report" in path.parents for name in own
    ]
    assert [name for name in ours if times[name] > 1] == []
