"""Uploads into a folder of the user's, through the real runner."""

import os

import pytest


@pytest.fixture
def send(runner, tmp_path):
    """Uploads these files, and answers with the result."""

    def run(files, mode=0o644, **options):
        source = tmp_path / f"source-{os.urandom(4).hex()}"
        for name, text in files.items():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).write_text(text)
            (source / name).chmod(mode)
        result = runner.one({"tool": "none", "command": "true", "upload": [f"{source}/"], **options})
        assert result.codes() == []
        return result

    return run


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_the_boards_own_file_is_set_aside_once_and_our_own_never(runner, send):
    (runner.work / "config.yml").write_text("the only copy")

    first, second = send({"config.yml": "one"}, command="cat config.yml"), send({"config.yml": "two"})

    assert first.codes("warning") == ["file_set_aside"] and "is now config.yml.before-nsight" in first.messages
    assert first.output == "one" and second.codes("warning") == []
    assert contents(runner.work) == {"config.yml": "two", "config.yml.before-nsight": "the only copy"}


def test_an_upload_that_was_edited_on_the_board_is_set_aside_beside_the_earlier_file(runner, send):
    (runner.work / "a.before-nsight").write_text("earlier")
    send({"a": "one"})
    (runner.work / "a").write_text("own")

    assert send({"a": "one"}).codes("warning") == ["file_set_aside"]
    assert contents(runner.work) == {"a": "one", "a.before-nsight": "earlier", "a.before-nsight.2": "own"}


def test_a_file_that_was_copied_back_is_not_kept_twice(runner, send):
    for name in ("a", "a.before-nsight"):
        (runner.work / name).write_text("own")
    assert "is now a.before-nsight." in send({"a": "one"}).messages
    assert contents(runner.work) == {"a": "one", "a.before-nsight": "own"}


def test_an_equal_file_stays_the_users(runner, send):
    (runner.work / "run").write_text("same")
    (runner.work / "run").chmod(0o660)

    assert send({"run": "same"}, mode=0o700).codes("warning") == []
    assert (runner.work / "run").stat().st_mode & 0o777 == 0o760
    send({"run": "edited"})
    assert contents(runner.work) == {"run": "edited", "run.before-nsight": "same"}


def test_a_folder_a_link_or_a_file_in_the_way_is_set_aside(runner, send, tmp_path):
    long = "n" * 255
    for name in ("folder/inside", "file", "target", long):
        (runner.work / name).parent.mkdir(exist_ok=True)
        (runner.work / name).write_text("own")
    (tmp_path / "elsewhere").mkdir()
    for name, target in (("link", "target"), ("broken", "nowhere"), ("data", tmp_path / "elsewhere")):
        (runner.work / name).symlink_to(target)
    sent = dict.fromkeys(("folder", "link", "file/a", "broken/a", long), "sent")

    send({**sent, "data/a": "sent"})

    aside = ("folder.before-nsight/inside", "file.before-nsight", "link.before-nsight", "n" * 230 + ".before-nsight")
    assert contents(runner.work) == {**sent, **dict.fromkeys((*aside, "target"), "own")}
    assert os.readlink(runner.work / "broken.before-nsight") == "nowhere"
    assert contents(tmp_path / "elsewhere") == {"a": "sent"}


def test_points_of_a_matrix_replace_each_others_files(runner, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "model").write_text(name)
    job = {"tool": "none", "command": "cat model", "upload": [f"{tmp_path}/{{v}}/"], "matrix": {"v": ["a", "b"]}}

    results = runner.run({**job, "repeat": 2}).values()

    assert [result.output for result in results] == list("abba") and list(contents(runner.work)) == ["model"]


def test_a_job_that_cannot_start_still_says_what_was_set_aside(runner, tmp_path):
    (runner.work / "a").write_text("own")
    (tmp_path / "a").write_text("sent")
    result = runner.one({"tool": "none", "command": "./absent", "upload": [str(tmp_path / "a")]})
    assert (result.codes(), result.codes("warning")) == (["workload_failed"], ["file_set_aside"])
