"""What a Mac or a Windows machine is told. Their folders are made up, since neither system can be had here."""

import plistlib

import pytest

from ansible_collections.boardlab.nsight.plugins.plugin_utils._builds import viewers
from ansible_collections.boardlab.nsight.plugins.plugin_utils._builds.workstation import FleetBuild, Workstation

from .conftest import TEGRA, jetson


def mac(folder, version, monkeypatch):
    plist = folder / "NVIDIA Nsight Systems.app/Contents/Info.plist"
    plist.parent.mkdir(parents=True)
    plist.write_bytes(plistlib.dumps({"CFBundleShortVersionString": version}))
    monkeypatch.setattr(viewers, "APPLICATIONS", (str(folder),))
    return "macOS"


def windows(folder, version, monkeypatch):
    (folder / f"Nsight Systems {version}").mkdir()
    monkeypatch.setattr(viewers, "WINDOWS_PROGRAMS", str(folder))
    return "Windows"


@pytest.mark.parametrize("system", [mac, windows])
@pytest.mark.parametrize(("version", "codes"), [("2022.2.1", ["viewer_too_old"]), ("2022.2.3", []), ("2025.1.1", [])])
def test_the_needed_version_is_named_and_nothing_is_installed(bench, tmp_path, monkeypatch, system, version, codes):
    name = system(tmp_path, version, monkeypatch)
    monkeypatch.setattr(viewers, "system_name", lambda: name)
    told = []
    workstation = Workstation(bench.given(), False, told.append)
    workstation.equip([FleetBuild("xavier", "nsys", "2022.2.3.16", TEGRA, "", jetson(tmp_path, "34.1.1"))])
    assert [item["code"] for item in workstation.findings] == codes and not workstation.changed
    assert told[0] == "Nsight Systems 2022.2.3 or later is needed, for xavier"
    assert "boardlab.nsight.profile in place of remote launch" in told[-1]
