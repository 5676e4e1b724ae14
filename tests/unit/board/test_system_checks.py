"""Flavour, viewer, driver, chip and privilege rules. The tools here are stand-ins with the real ones' answers."""

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._board import accounts, gpu
from ansible_collections.boardlab.nsight.plugins.module_utils._board.accounts import Privileges
from ansible_collections.boardlab.nsight.plugins.module_utils._board.identity import identify
from ansible_collections.boardlab.nsight.plugins.module_utils._compat import system
from ansible_collections.boardlab.nsight.plugins.module_utils._compat.path_checks import driver_info
from ansible_collections.boardlab.nsight.plugins.module_utils._elf.sysroot import Sysroot
from ansible_collections.boardlab.nsight.plugins.module_utils._tools.registry import layout_of
from tests.support.images import NANO, ORIN, THOR, XAVIER, drive_thor, driver, image, jetson

TEGRA, SBSA = "target-linux-tegra-armv8", "target-linux-sbsa-armv8"
NVGPU = {"/dev/nvhost-ctrl-gpu": ""}
JETPACK_6 = {**jetson("36.4.3", ORIN), **driver("540.4.0")}
JETPACK_7 = {**jetson("38.4.0", THOR), **driver("580.00")}
SPARK = {"/etc/dgx-release": 'DGX_NAME="DGX Spark"\n'}
OPENED = {"/proc/driver/nvidia/params": "RmProfilingAdminOnly: 0\n"}


def nsys_stand_in(version="2024.5.4", cupti=("11.4", "12.6", "13.0"), target=TEGRA):
    files = {"libcupti.so." + number: "" for number in cupti}
    files["nsys"] = "#!/bin/sh\necho NVIDIA Nsight Systems version {}.34-245434855735v0".format(version)
    files["GpuMetrics/ga10b.config"] = "  chips: [GA10B]\n"
    return {"/tool/{}/{}".format(target, name): content for name, content in files.items()}


def ncu_stand_in(version="2024.3.1", chips="ga10b, gv11b", target="linux-v4l_l4t-t210-a64"):
    script = '#!/bin/sh\n[ "$1" = --version ] && echo "Version {}.0 (build 1) (public-release)" || echo {}\n'
    return {"/tool/target/{}/ncu".format(target): script.format(version, chips)}


@pytest.fixture
def judge(tmp_path, monkeypatch):
    def findings(*file_sets, root=True):
        monkeypatch.setattr(system, "own_privileges", lambda: Privileges(root, root))
        monkeypatch.setattr(system.os, "geteuid", lambda: 0 if root else 1000)
        found = driver_info("/tool", image(tmp_path, *file_sets))["findings"]
        return [item for item in found if item["severity"] != "info"]

    return findings


ALL = " ".join(sorted(layout_of("nsys").capabilities))
SBSA_NCU = "linux-desktop-t210-a64"
CASES = {
    "a matching nsys": ((JETPACK_6, nsys_stand_in()), []),
    "a matching ncu": ((JETPACK_6, ncu_stand_in()), []),
    "SBSA on JetPack 6": ((JETPACK_6, nsys_stand_in(target=SBSA)), ["error wrong_target_directory " + ALL]),
    "both flavours": ((JETPACK_6, nsys_stand_in(), nsys_stand_in(target=SBSA)), []),
    "Tegra on JetPack 7": (
        (jetson("39.2.0", ORIN), NVGPU, nsys_stand_in(cupti=["13.2"])),
        ["error wrong_target_directory " + ALL],
    ),
    "older minor CUPTI": ((JETPACK_6, nsys_stand_in(cupti=["12.4"])), ["warning driver_too_new cuda_trace"]),
    "older major CUPTI": ((JETPACK_6, nsys_stand_in(cupti=["11.4"])), ["error driver_too_new cuda_trace"]),
    "newer minor CUPTI": ((JETPACK_6, nsys_stand_in(cupti=["12.9"])), []),
    "newer major CUPTI": ((JETPACK_6, nsys_stand_in(cupti=["13.0"])), ["error driver_too_old cuda_trace"]),
    "no driver": (
        (jetson("36.4.3", ORIN), nsys_stand_in(cupti=["11.4"])),
        ["warning driver_too_new cuda_trace", "warning driver_missing cuda_trace gpu_metrics soc_metrics"],
    ),
    "metrics on Xavier": (
        (jetson("35.4.1", XAVIER), NVGPU, nsys_stand_in()),
        ["error gpu_unsupported gpu_metrics soc_metrics"],
    ),
    "nsys older than Thor": ((JETPACK_7, nsys_stand_in(target=SBSA)), ["error gpu_unsupported gpu_metrics"]),
    "DRIVE Thor": (
        (drive_thor(), driver("TempVersion"), ncu_stand_in(target=SBSA_NCU)),
        ["warning target_unconfirmed", "error gpu_unsupported kernel_counters"],
    ),
    "ncu on a Nano": ((jetson("32.7.4", NANO), NVGPU, ncu_stand_in()), ["error gpu_unsupported kernel_counters"]),
    "ncu that lists nothing": ((JETPACK_6, ncu_stand_in(chips="")), ["warning gpu_unsupported kernel_counters"]),
    "ncu for CUDA 13": ((JETPACK_6, ncu_stand_in("2025.3.1")), ["error driver_too_old kernel_counters"]),
    "no desktop floor on Tegra": ((JETPACK_7, ncu_stand_in("2025.3.1", "ga10b, gb10b", SBSA_NCU)), []),
    "a desktop floor": (
        (SPARK, driver("570.144"), ncu_stand_in("2025.3.1", target=SBSA_NCU)),
        ["error driver_too_old kernel_counters"],
    ),
    "DCGM": (
        (JETPACK_6, {"/proc/77/comm": "nv-hostengine\n"}, ncu_stand_in()),
        ["warning counters_busy kernel_counters"],
    ),
}


@pytest.mark.parametrize("name", sorted(CASES))
def test_a_build_is_judged_against_the_board(judge, name):
    files, expected = CASES[name]
    assert [" ".join([item["severity"], item["code"], *item["blocks"]]) for item in judge(*files)] == expected


def test_counters_need_root_on_orin_whatever_the_driver_option_says(judge):
    (found,) = judge(JETPACK_6, OPENED, ncu_stand_in(), root=False)
    assert (found["code"], found["remedy"]) == ("needs_privileges", "Run the playbook with --become.")


def test_counters_can_be_opened_on_thor(judge):
    ncu = ncu_stand_in("2025.3.1", "ga10b, gb10b", SBSA_NCU)
    (found,) = judge(JETPACK_7, ncu, root=False)
    assert "NVreg_RestrictProfilingToAdminUsers=0" in found["remedy"]
    assert judge(JETPACK_7, OPENED, ncu, root=False) == []


@pytest.mark.parametrize(
    ("level", "root", "refused"), [("4", False, True), ("4", True, False), ("2", False, False), ("-1", False, False)]
)
def test_perf_event_paranoid_costs_cpu_sampling(judge, level, root, refused):
    found = judge(JETPACK_6, {"/proc/sys/kernel/perf_event_paranoid": level + "\n"}, nsys_stand_in(), root=root)
    assert [item["blocks"] for item in found if item["code"] == "perf_paranoid"] == [["cpu_sampling"]] * refused


def test_cards_are_matched_by_compute_capability(tmp_path, monkeypatch):
    stand_in = "#!/bin/sh\necho 'Tesla V100-PCIE-32GB, 7.0'; echo 'NVIDIA H100 PCIe, 9.0'"
    monkeypatch.setenv("PATH", image(tmp_path, {"nvidia-smi": stand_in}))
    assert [chip.among(["ga10b", "gh100"]) for chip in gpu._ask_cards()] == [True, False]


@pytest.mark.parametrize(
    ("viewer", "too_old"),
    [
        ("2022.2.1", True),
        ("2021.5", True),
        ("2022.2.3", False),
        ("2022.2", False),
        ("2022.2.3.1", False),
        ("2022.10", False),
        ("", False),
    ],
)
def test_the_viewer_must_be_as_new_as_the_board(viewer, too_old):
    assert bool(system.check_viewer({"tool": "nsys", "version": "2022.2.3.3"}, viewer)) == too_old
    assert not system.check_viewer({"tool": "ncu", "version": "2022.2.3.3"}, viewer)


def test_jetpack_4_takes_either_name_of_its_target_directory(tmp_path):
    board = identify(image(tmp_path, jetson("32.5.1", NANO)))
    assert layout_of("nsys").target_dirs(board) == ["target-linux-armv8", TEGRA]


def test_the_terminals_path_is_read_from_start_up_files(tmp_path):
    files = {
        "/etc/environment": 'PATH="/usr/bin:/bin"\n',
        "/home/a/.bashrc": "export PATH=/usr/local/cuda/bin${PATH:+:${PATH}}\n# PATH=/no\nPATH=$(odd)\n",
        "/home/a/.profile": 'if true; then\n    PATH="$HOME/.local/bin:$PATH:$UNKNOWN/bin"\nfi\n',
    }
    path = accounts.shell_path(Sysroot(image(tmp_path, files)), accounts.Account("a", 1000, 1000, "/home/a"))
    assert path == ["/home/a/.local/bin", "/usr/local/cuda/bin", "/usr/bin", "/bin"]
