"""Debian's real archive, and loopback mirrors with NVIDIA's layouts and real binaries inside."""

import contextlib
import re

import pytest
import yaml

from tests.support import packaging
from tests.support.mirror import Mirror

from .helpers import by_hand, changed, hashes, small_nsys

PACKAGE = ("nsight-systems-2023.4.4", "2023.4.4.54-1")
INSTALLED_AT = "./opt/nvidia/nsight-systems/2023.4.4"


@pytest.fixture
def mirror():
    with contextlib.closing(Mirror()) as server:
        yield server


@pytest.fixture(scope="module")
def signer():
    return packaging.Signer()


def refused(project, code):
    played = project.play("setup", check=False)
    assert played.rc != 0 and f"error {code}:" in played.output and "Traceback" not in played.output
    assert not (project.dir / "nsight.lock.yml").exists()


def survive_faults(project, board, mirror, package):
    """A missing file and a wrong one are refused, and a dropped connection is resumed."""
    good = mirror.files.pop(package)
    refused(project, "download_failed")
    mirror.files[package] = good[:-1] + bytes([good[-1] ^ 1])
    refused(project, "checksum_mismatch")
    assert board.run("ls /opt").stdout == ""
    mirror.files[package], mirror.faults[package] = good, ["drop"]
    played = project.play("setup")
    assert mirror.ranges == [len(good) // 2]
    assert all("2023.4.4" in answer for answer in by_hand(board))
    return played


def test_debians_signed_archive_serves_its_own_release_and_is_refused_on_a_newer_glibc(new_board, builds, project):
    old, new = new_board("bullseye"), new_board("bookworm")
    project.inventory(new, nsight_tools="nsys", nsight_nsys_source=small_nsys(builds))
    project.play("setup")
    before, lock = hashes(new), (project.dir / "nsight.lock.yml").read_text()

    debian = {"apt": builds.debian_mirror, "suite": "bullseye", "keyring": builds.debian_keyring}
    project.inventory([old, new], nsight_tools="nsys", nsight_nsys_source=debian, nsight_nsys_version="2020.4.3")
    played = project.play("setup", check=False)
    assert [played.recap[board.name]["failed"] for board in (old, new)] == [0, 1]
    assert all("2020.4.3" in answer for answer in by_hand(old))
    assert "error symbol_missing" in played.output and "__libc_dlsym" in played.output
    assert "bullseye: sending" in played.output and "bookworm: sending" not in played.output
    assert hashes(new) == before and all("2023.4.4" in answer for answer in by_hand(new))
    locked = yaml.safe_load((project.dir / "nsight.lock.yml").read_text())["hosts"]
    assert locked["bookworm"] == yaml.safe_load(lock)["hosts"]["bookworm"]
    assert [len(package["sha256"]) for package in locked["bullseye"]["nsys"]["packages"]] == [64, 64]


def test_a_jetson_needs_no_variables(new_board, builds, project, mirror, signer):
    debs = {PACKAGE: packaging.deb(small_nsys(builds, "arm64"), INSTALLED_AT)}
    forged = packaging.jetson_repository("r38.4", debs, packaging.Signer(name="stranger"))
    mirror.files = forged | {"/jetson/jetson-ota-public.asc": signer.public_key}
    board = new_board("jetpack7")
    project.cache_dir = project.dir / "cache"
    project.inventory(board, nsight_mirrors=mirror.mirrors)
    refused(project, "bad_signature")
    mirror.files = packaging.jetson_repository("r38.4", debs, signer)
    # The catalog's own files for this release are not on the mirror, so the signed index decides.
    package = mirror.path_of(".deb")
    good, mirror.files[package] = mirror.files[package], mirror.files[package][::-1]
    refused(project, "checksum_mismatch")
    mirror.files[package], mirror.faults[package] = good, ["drop"]
    played = project.play("setup", check=False)
    assert mirror.ranges and "installed and proved" in played.output
    # The mirror has no ncu. A missing file is no reason to skip a tool for good, and does not hold up the other.
    assert played.rc != 0 and re.search(r"error download_failed: .*nsight-compute.* 404", played.output)
    assert "target-linux-sbsa-armv8" in (project.dir / "nsight.lock.yml").read_text()
    assert "2023.4.4" in board.run("sudo nsys --version", user="nvidia").stdout


def test_devtools_and_then_a_wiped_board_from_lock_and_cache_alone(new_board, builds, project, mirror, signer):
    debs = {PACKAGE: packaging.deb(small_nsys(builds), INSTALLED_AT)}
    forged = packaging.devtools_repository("ubuntu2204", builds.arch, debs, packaging.Signer(name="stranger"))
    mirror.files = forged | {f"/devtools/ubuntu2204/{builds.arch}/nvidia.pub": signer.public_key}
    board = new_board("bookworm")
    project.cache_dir = project.dir / "cache"
    settings = {"nsight_mirrors": mirror.mirrors, "nsight_tools": ["nsys"], "nsight_nsys_source": "devtools"}
    project.inventory(board, **settings)
    refused(project, "bad_signature")
    mirror.files = packaging.devtools_repository("ubuntu2204", builds.arch, debs, signer)
    survive_faults(project, board, mirror, mirror.path_of(".deb"))

    wiped = new_board("bookworm")
    mirror.files.clear()
    mirror.requests.clear()
    project.inventory(wiped, **settings, nsight_offline=True, nsight_lock="frozen")
    assert changed(project.play("setup"), wiped)
    assert hashes(wiped) == hashes(board) and "QdstrmImporter" in hashes(wiped) and not mirror.requests


def test_cuda_redist(new_board, builds, project, mirror):
    archive = packaging.tar(small_nsys(builds), "nsight_systems-archive/nsight-systems/2023.4.4", "zst")
    platform = "linux-x86_64" if builds.arch == "amd64" else "linux-sbsa"
    mirror.files = packaging.redist_repository("12.4.1", platform, {("nsight_systems", "2023.4.4.54"): archive})
    board = new_board("trixie", files={"/usr/local/cuda/version.json": '{"cuda": {"version": "12.4.1"}}'})
    project.cache_dir = project.dir / "cache"
    project.inventory(board, nsight_mirrors=mirror.mirrors, nsight_tools=["nsys"])
    played = survive_faults(project, board, mirror, mirror.path_of(".tar.xz"))
    assert "as the board has CUDA 12.4" in played.output
