import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import Refusal
from ansible_collections.boardlab.nsight.plugins.plugin_utils._jobs.uploads import Uploads


@pytest.fixture
def described(tmp_path, monkeypatch):
    for name in ("app/run", "app/data/x.trt", "app/.git/HEAD", "app/results/old", "other/run"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "app/run").chmod(0o4777)
    (tmp_path / "app/data/circle").symlink_to("..")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    uploads = Uploads(tmp_path / "app/results")
    return lambda *entries: {item["path"]: item["mode"] for item in uploads.describe(list(entries), "a.upload")}


@pytest.mark.parametrize(
    ("entry", "paths"),
    [
        ("app", ["app", "app/data", "app/data/x.trt", "app/run"]),
        ("~/app/", ["data", "data/x.trt", "run"]),
        ("app/*/*.trt", ["x.trt"]),
    ],
)
def test_what_is_sent_leaves_out_git_results_and_circles(described, entry, paths):
    assert list(described(entry)) == paths


def test_no_file_is_setuid_or_writable_by_others(described):
    assert described("app/run") == {"run": 0o755}


@pytest.mark.parametrize(("entries", "said"), [(["gone"], "does not exist"), (["app/", "other/"], "Two different")])
def test_a_missing_or_clashing_file_is_refused(described, entries, said):
    with pytest.raises(Refusal, match=said):
        described(*entries)
