"""What the patterns under artifacts match."""

import glob
import os

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._runner.deadlines import Deadline
from ansible_collections.boardlab.nsight.plugins.module_utils._runner.outputs.matching import find_matches

FILES = ["a.json", ".b.json", "[c].txt", "out/d.json", "out/.e", "out/in/f.json", ".hidden/g.json"]


@pytest.fixture
def work(tmp_path):
    for name in ["work/" + name for name in FILES] + ["data/h.json"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path / "work"


def matched(work, *patterns):
    return sorted(find_matches(str(work), list(patterns), Deadline("searching", 10)).stamps)


@pytest.mark.parametrize(
    "pattern",
    [
        "*",
        "**",
        ".",
        "*.json",
        ".*",
        "**/*.json",
        "out",
        "*/",
        "out/**",
        "./out/*/?.json",
        "[[]c].txt",
        "**/in/**/*",
        "a.json/",
    ],
)
def test_a_pattern_reads_as_glob_does_and_a_folder_gives_all_that_it_holds(work, pattern):
    found = {os.path.normpath(path) for path in glob.glob(os.path.join(str(work), pattern), recursive=True)}
    expected = [name for name in FILES if found & set(map(str, [work / name, *(work / name).parents]))]
    assert matched(work, pattern) == sorted(expected)


def test_a_link_to_another_folder_is_followed_once(work):
    for name in ("one", "two"):
        (work / name).symlink_to("../data")
    (work.parent / "data/back").symlink_to(work)
    assert matched(work, "**/*.json") == ["a.json", "one/h.json", "out/d.json", "out/in/f.json"]


def test_a_link_that_the_pattern_names_keeps_its_name(work):
    (work / "current").symlink_to(".")
    assert matched(work, "current/*.json") == ["current/a.json"]
