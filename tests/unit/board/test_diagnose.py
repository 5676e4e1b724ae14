"""Messages that users posted, that the lab's builds print, or that their binaries hold."""

import random
import time

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._diagnosis.diagnose import diagnose, read_log

NO_PERMISSION = (
    "ERR_NVGPUCTRPERM - The user does not have permission to access NVIDIA GPU Performance Counters on the target "
    "device 0. For instructions on enabling permissions and to get more information see "
    "https://developer.nvidia.com/ERR_NVGPUCTRPERM"
)
NO_GPU = "Illegal --gpu-metrics-devices {}.\nNone of the installed GPUs are supported:\n\t{}"
NEWER_GLIBC = (
    "[ERR] Failed to load library: /lib/aarch64-linux-gnu/libc.so.6: version `GLIBC_2.38' not found "
    "(required by /opt/nvidia/nsight_dl/target/libonnxruntime_providers_cuda.so)"
)
PRIVATE_SYMBOL = (
    "./app: symbol lookup error: /opt/nsys/target-linux-x64/libToolsInjectionProxy64.so: "
    "undefined symbol: __libc_dlclose, version GLIBC_PRIVATE"
)

# The text, every code that it gives, and words that the first remedy must hold.
FAILURES = [
    ("Connection to Agent lost. This is most likely a bug. Internal reason: 'End of file'.", "agent_lost", "again"),
    ("Connection to the Agent lost.\nConnection to the Agent lost.", "agent_lost", "again"),
    ("==ERROR== " + NO_PERMISSION, "needs_privileges", "SYS_ADMIN"),
    (NO_PERMISSION, "needs_privileges", "NVreg_RestrictProfilingToAdminUsers=0"),
    (
        "Generated:\n    No reports were generated.\nSubscribe returned 999: CUPTI_ERROR_UNKNOWN",
        "profiler_failed no_report",
        "small CUDA sample",
    ),
    (
        "==ERROR== The application returned an error code (1).\n==WARNING== No kernels were profiled.\n"
        "==WARNING== Profiling kernels launched by child processes requires the --target-processes all option.",
        "workload_failed no_kernels",
        "without the profiler",
    ),
    (
        "Importer error status: Importation failed.\n"
        "Wrong event order has been detected when adding events to the collection:",
        "import_failed import_failed",
        "2024.2",
    ),
    (
        "Importer error status: Importation failed.\n[QuadDCommon::tag_message*] = Status: AnalysisFailed",
        "import_failed",
        "newer nsys",
    ),
    (
        "Importer error status: Importation succeeded with non-fatal errors.\nStatus: TargetProfilingFailed\n"
        "GPU Metrics [0]: NVPA_STATUS_ERROR",
        "no_gpu_metrics events_lost",
        "access counter",
    ),
    ("==PROF== No kernels were profiled", "no_kernels", "chip"),
    (
        "ERROR : nsight-compute directory is not found under /env/bin/../ or /opt/nvidia. "
        "Nsight Compute is not installed on your system.",
        "broken_launcher",
        "real binary",
    ),
    (
        "No transition in N5Agent6Client3FSM8Profiler8ShutdownE (1) for N5Agent6Client3FSM9InterruptE.",
        "profiler_stuck",
        "--wait=primary",
    ),
    (
        "==ERROR== The application returned an error code (11)\n==WARNING== No kernels were profiled",
        "workload_failed no_kernels",
        "another version",
    ),
    (
        "==ERROR== Failed to prepare kernel for profiling\n==ERROR== Unknown Error on device 0.\n"
        "==ERROR== The application returned an error code (9).\n==WARNING== No kernels were profiled.",
        "profiler_failed workload_failed no_kernels",
        "small CUDA sample",
    ),
    ("==ERROR== Unknown Error on device 0.", "profiler_failed", "doctor"),
    ("CUPTI_FNPTR(cuptiActivityRegisterTimestampCallback)(cupti_timestamp_cb) = 39", "counters_busy", "own profiler"),
    ("The request is not applicable in this state: StopRequest.", "capture_ended", "Look for the report"),
    (
        "==ERROR== Failed to parse options: filesystem error: status: Permission denied "
        "[/home/me/.config/NVIDIA Corporation/config.ncu-cfg]",
        "temp_unusable",
        "--config-file off",
    ),
    ("Certificate verification failed: The certificate chain uses not yet valid certificate.", "clock_skew", "time"),
    ("SyntaxError: future feature annotations is not defined", "python_too_old", "2.16"),
    (
        "==WARNING== Insufficient privileges to launch app for profiling. Launch app with root privileges\n"
        "sudo: ncu: command not found",
        "not_installed needs_privileges",
        "full path",
    ),
    (
        NO_GPU.format("usage", "Blackwell GB10B | NVIDIA Thor PCI[0000:01:00.0] - Insufficient privilege"),
        "needs_privileges",
        "SYS_ADMIN",
    ),
    (
        NO_GPU.format("arguments", "Tesla V100-PCIE-32GB PCI[0000:17:00.0] - Unsupported architecture"),
        "gpu_unsupported",
        "Drop gpu_metrics",
    ),
    (NO_GPU.format("usage", "NVIDIA L40S PCI[0000:17:00.0] - Already under profiling"), "counters_busy", "dcgmi"),
    (NO_GPU.format("usage", ""), "gpu_unsupported", "=help"),
    (
        "Exportation error: Report was created in Nsight Systems version (2026.3.1),\n"
        "newer than your current version (2026.2.1).",
        "viewer_too_old",
        "2026.3.1 or newer",
    ),
    (
        "NVPM WARN: Reboot required for changing to this power mode: 2\n"
        "NVPM WARN: DO YOU WANT TO REBOOT NOW? enter YES/yes to confirm:\nNVPM ERROR: bad input!",
        "power_mode_needs_reboot",
        "nvpmodel -m",
    ),
    (
        "Importer error status: The importer binary and its dependencies were not found.\n"
        "Unable to retrieve the importer version: skipping importation of the QDSTRM file.",
        "importer_missing",
        "inspect",
    ),
    ("The 'QdstrmImporter' binary and its dependencies were not found.", "importer_missing", "inspect"),
    ("QdstrmImporter: error while loading shared libraries: libdw.so.1", "library_missing", "libdw.so.1"),
    (
        "./app: error while loading shared libraries: libssh.so: cannot open shared object file: No such file",
        "library_missing",
        "libssh.so",
    ),
    ("dlopen: libnvinfer.so.10: cannot open shared object file: No such file", "library_missing", "libnvinfer.so.10"),
    (
        "ERROR: Report 'gpukernsum.py' encountered an internal error: no such function: median",
        "profiler_failed",
        "nsys stats",
    ),
    (
        "Installed CUDA driver version (13.1) is not supported by this build of Nsight Systems. "
        "CUDA trace will be collected using libraries for driver version 12.8",
        "driver_too_new",
        "CUDA 13.1",
    ),
    (
        "EnableActivity(handle, kind) returned 39: CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED\n"
        "No CUDA events collected. Does the process use CUDA?",
        "counters_busy no_cuda_activity",
        "own profiler",
    ),
    (
        "==ERROR== Profiling is not supported on device 0. To find out supported GPUs refer --list-chips option.",
        "gpu_unsupported",
        "--list-chips",
    ),
    (
        "==ERROR== Profiling failed because a driver resource was unavailable. Ensure that no other tool "
        "(like DCGM) is concurrently collecting profiling data.",
        "counters_busy",
        "dcgmi profile --pause",
    ),
    (
        "==ERROR== Failed to open/create lock file /tmp/nsight-compute-lock.\n==ERROR== InterprocessLockFailed",
        "temp_unusable",
        "no other ncu",
    ),
    ('Failed to create directory "/tmp/nvidia/nsight_systems": Permission denied', "temp_unusable", "TMPDIR"),
    ("Error: Nsight Systems 2024.2.3 hasn't been installed with CUDA Toolkit 12.5", "broken_launcher", "real binary"),
    ("Illegal --trace argument 'cuda-sw'", "option_unsupported", "--help"),
    (
        "The target application terminated. One or more process it created re-parented.\n"
        "Waiting for termination of re-parented processes.\nUse the `--wait` option to modify this behavior.",
        "profiler_stuck",
        "--wait=primary",
    ),
    (NEWER_GLIBC, "glibc_too_old", "never replace glibc"),
    ("/lib/libstdc++.so.6: version `GLIBCXX_3.4.30' not found (required by ./x.so)", "libstdcxx_too_old", "libstdc++6"),
    (PRIVATE_SYMBOL, "symbol_missing", "newer build"),
    ("./app: symbol lookup error: libfoo.so: undefined symbol: cuInit", "symbol_missing", "LD_LIBRARY_PATH"),
    ("bash: ./nsys: cannot execute binary file: Exec format error", "wrong_architecture", "architecture"),
    ("Missing directory with target binaries: target-linux-tegra-armv8", "wrong_target_directory", "workstation"),
    ("unrecognised option '--gpu-metrics-devices=all'", "option_unsupported", "renamed"),
    ("==ERROR== Failed to find metric regex:^all\\.(sum|min|max|avg)$", "option_unsupported", "--set full"),
    ("==ERROR== Failed to add rules search path /x/sections.", "broken_launcher", "tree whole"),
    ("==ERROR== Cuda driver is not compatible with Nsight Compute.", "driver_too_old", "update the driver"),
    (
        "==ERROR== Nsight Compute failed to connect to the CUDA driver (stub libcuda.so[.1] on path?).",
        "gpu_unsupported",
        "stub",
    ),
    ("==ERROR== './app' does not exist or is not an executable.", "workload_failed", "full path"),
    ("Executable 'app' not found in current directory or standard search paths", "workload_failed", "full path"),
    ("==ERROR== Something that no table lists.", "profiler_failed", "doctor"),
    ("Exportation error: Section Table Reference magic number mismatch.", "report_truncated", "checksums"),
    ("Exportation error: Version number is invalid.", "viewer_too_old", "inspect"),
    ("Failed to write: No space left on device", "disk_space", "space"),
    ("CUPTI dropped 12 records. Some CUPTI events might be missing.", "events_lost", "shorter"),
    ("NvRmMemInitNvmap failed with Permission denied", "needs_privileges", "video"),
    ("Change the paranoid level to 2 to enable CPU IP/backtrace sample collection.", "perf_paranoid", "--sample=none"),
    (
        "ERROR: ld.so: object 'b/libToolsInjectionProxy64.so' from LD_PRELOAD cannot be preloaded: ignored.",
        "broken_launcher",
        "no space or colon",
    ),
]

CLEAN = """\
WARNING: Backtraces will not be collected because sampling is disabled.
Collecting data...
Loaded CUPTI library: /opt/nvidia/nsight-systems/2024.5.4/target-linux-tegra-armv8/libcupti-tegra.so.12.6
Number of CUPTI events produced: \t39, CUPTI buffers: 39.
Change the paranoid level to 1 to enable kernel sample collection.
test_error_handling ... ok (0 failed, 0 errors)
Generating '/tmp/nsys-report-685d.qdstrm'
[1/1] [========================100%] report.nsys-rep
==PROF== Connected to process 39 (/app)
==PROF== Profiling "kernel" - 0: 0%....50%....100% - 10 passes
==PROF== Report: /work/report.ncu-rep
"""


def codes(text):
    return " ".join(item["code"] for item in diagnose(text))


@pytest.mark.parametrize(("text", "expected", "advice"), FAILURES, ids=[case[1] for case in FAILURES])
def test_a_failure_gets_its_findings_and_a_remedy(text, expected, advice):
    found = diagnose(text)
    assert codes(text) == expected
    assert advice in found[0]["remedy"]
    assert all(item["evidence"] and item["evidence"] in text for item in found)
    decorated = "".join("12:00:01 board-3 | \x1b[31m{}\x1b[0m\r\n".format(line) for line in text.splitlines())
    assert codes(CLEAN + decorated + CLEAN) == expected


def test_a_clean_log_gets_none():
    assert diagnose(CLEAN) == diagnose("") == []


def test_recorded_logs_of_good_runs_get_none(samples):
    folders = ("trtexec", "ndld", "tegrastats", "ncu-csv", "nsys-stats")
    logs = [path for folder in folders for path in (samples / folder).iterdir()]
    assert len(logs) >= 12
    assert {path.name: codes(read_log(str(path))) for path in logs} == {path.name: "" for path in logs}


@pytest.mark.parametrize(
    ("text", "named", "lost"),
    [
        (NEWER_GLIBC, "libonnxruntime_providers_cuda.so needs glibc 2.38", "dl_onnxruntime"),
        (PRIVATE_SYMBOL, "libToolsInjectionProxy64.so needs __libc_dlclose", "osrt_trace"),
        ("/x/QdstrmImporter: error while loading shared libraries: libdw.so.1: no", "load libdw.so.1", "report_import"),
    ],
)
def test_a_loader_error_names_the_file_and_what_is_lost(text, named, lost):
    (found,) = diagnose(text)
    assert named in found["message"]
    assert found["blocks"] == [lost]


def test_a_repeated_failure_is_reported_once():
    assert codes((NO_PERMISSION + "\n") * 1000) == "needs_privileges"


def test_garbled_and_repetitive_text_is_quick():
    words = " ".join(case[0] for case in FAILURES).split()
    shuffled = " ".join(random.Random(1).choice(words) for _ in range(10000))
    started = time.process_time()
    for text in (shuffled, "a" * 100000, "lib" * 30000, "cupti" * 20000, "missing " * 10000, "{file} \0" * 10000):
        assert all(len(item["evidence"]) < 2000 for item in diagnose(text))
    assert time.process_time() - started < 10


def test_both_ends_of_a_long_log_are_read(tmp_path):
    log = tmp_path / "log"
    log.write_bytes(b"first\n" + b"x" * 1000 + b"\xff\nlast")
    assert read_log(str(log), 6) == "first\n\n\ufffd\nlast"
    assert len(read_log(str(log), 600)) == log.stat().st_size
    log.write_bytes("\ufeffredirected".encode("utf-16-le"))
    assert read_log(str(log)) == "redirected"
