"""The controller on a disk that ignores case, as a Mac's does. This one is exFAT."""

import contextlib

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import Refusal
from ansible_collections.boardlab.nsight.plugins.plugin_utils._runs.layout import open_run, result_folder
from ansible_collections.boardlab.nsight.plugins.plugin_utils._sources.archives import unpack
from tests.integration.jobs.helpers import outcome, profile, provision, shell_job
from tests.lab.cache import require, run
from tests.lab.rootfs import require_root
from tests.support import images, packaging


@pytest.fixture
def disk(tmp_path):
    require_root()
    require("mount.exfat-fuse", "exfat-fuse")
    require("mkfs.exfat", "exfatprogs")
    image, folder = tmp_path / "disk.img", tmp_path / "disk"
    folder.mkdir()
    run("truncate", "--size=64M", image)
    run("mkfs.exfat", image)
    with contextlib.ExitStack() as undo:
        device = run("losetup", "--find", "--show", image).strip()
        undo.callback(run, "losetup", "--detach", device)
        run("mount.exfat-fuse", device, folder)
        undo.callback(run, "umount", folder)
        yield folder


def test_boards_and_runs_that_differ_in_case_are_not_mixed(disk, tmp_path):
    for results in (disk, tmp_path):
        result_folder(results, open_run(results, "nightly", {}), "orin", "demo", 1)
    result_folder(tmp_path, open_run(tmp_path, "Nightly", {}), "Orin", "demo", 1)
    with pytest.raises(Refusal, match="Orin would mix with those of orin"):
        result_folder(disk, "nightly", "Orin", "demo", 1)
    with pytest.raises(Refusal, match="ignores case"):
        open_run(disk, "Nightly", {})


def test_a_package_whose_files_would_replace_each_other_is_refused(disk, tmp_path):
    package = tmp_path / "nsys.tar"
    package.write_bytes(packaging.tar(images.image(tmp_path / "tree", {"libA.so": "1", "liba.so": "2"})))
    with pytest.raises(Refusal, match="ignores case"):
        unpack([package], disk)


def test_artifacts_that_differ_in_case_both_come_home(disk, new_board, builds, project):
    provision(project, new_board("bookworm"), builds)
    project.results = disk / "results"
    job = shell_job("demo", "echo 1 >A.txt; echo 2 >a.txt", artifacts="*.txt")
    # exFAT has no links either, so there is no `latest`.
    profile(project, job, nsight_results_dir=project.results, nsight_run_id="one", check=False)
    result = outcome(project, run="one")
    assert sorted(path.read_text() for path in result.folder.glob("artifacts/*")) == ["1\n", "2\n"]
    assert result.is_good and "is kept as artifacts/a.txt.case2" in result.messages
