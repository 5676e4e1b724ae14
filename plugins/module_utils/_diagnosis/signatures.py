# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The kinds of failure that show in a tool's output. Causes come before their consequences."""

from typing import NamedTuple, Optional, Tuple

VERSION = r"\d[\d.]{0,30}"


class Signature(NamedTuple):
    """How one kind of failure is recognised."""

    code: str
    # Matched without regard to case, and a space in it also stands for a line break, since terminals and mail wrap
    # lines. Its named groups fill the message and the remedy.
    pattern: str
    message: str
    remedy: Optional[str] = None
    blocks: Tuple[str, ...] = ()
    severity: Optional[str] = None
    # The signature does not apply to a text that also holds this pattern.
    unless: Optional[str] = None


_COUNTERS = ("gpu_metrics", "kernel_counters")
_IMPORT = ("report_import",)
_GUI_LACKS_TARGET = r"Missing directory with target binaries"
_PROFILE_WITHOUT_GUI = (
    "Run boardlab.nsight.profile, which needs no Nsight on your machine. On Linux, boardlab.nsight.workstation can "
    "add the folder."
)
# ncu, and CUPTI inside a workload, have the rights of the workload's user.
_WORKLOAD_NEEDS_ROOT = r"Insufficient privileges? to|Launch app with root|CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"

SPECIFIC = (
    Signature(
        "too_many_files",
        r"Too many open files",
        "A program ran out of file descriptors.",
    ),
    Signature(
        "wrong_architecture",
        r"Exec format error|cannot execute binary file",
        "A program was built for another processor than this machine's.",
        "Use the build for this architecture: boardlab.nsight.setup chooses it. Check the workload with file(1) too.",
    ),
    Signature(
        "wrong_target_directory",
        _GUI_LACKS_TARGET + r"[\s\S]{0,500}?(?P<name>target-linux-[\w-]{1,30})",
        "This install of the Nsight Systems GUI cannot launch on that board: it has no {name} folder.",
        _PROFILE_WITHOUT_GUI,
    ),
    Signature(
        "wrong_target_directory",
        r"(?:missing|not find|not found|no such|n't exist|not exist).{0,200}?"
        r"(?P<name>target-linux-[\w-]{1,30})(?![\w/-])"
        r"|(?P<name_>target-linux-[\w-]{1,30})(?![\w/-]).{0,80}(?:missing|not found|no such|n't exist|not exist)",
        "The Nsight install has no {name} folder, which this board needs.",
        _PROFILE_WITHOUT_GUI,
        unless=_GUI_LACKS_TARGET,
    ),
    Signature(
        "broken_launcher",
        r"nsight-\w+ directory is not found under|hasn't been installed with CUDA Toolkit",
        "The command is a wrapper script that cannot find the real profiler.",
        "Run the real binary by its full path (boardlab.nsight.doctor lists them), or run boardlab.nsight.setup.",
    ),
    Signature(
        "broken_launcher",
        r"Failed to add (?:rules|(?:default )?section) search path|The CLI executable is in the '",
        "The profiler was moved away from the folders that it needs beside it.",
        "Keep the install's tree whole and link to the binary, or run boardlab.nsight.setup.",
    ),
    Signature(
        "broken_launcher",
        r"object '(?:[^'\n]{0,400}/)?libToolsInjection[^'\n]{0,80}' from LD_PRELOAD cannot be preloaded",
        "The profiler's libraries could not be preloaded, so OS runtime calls are not recorded.",
        "Install the profiler under a path with no space or colon, which the workload's user can read.",
        ("osrt_trace",),
    ),
    Signature(
        "needs_privileges",
        r"ERR_NVGPUCTRPERM|permission to access .{0,40}Performance Counters|- Insufficient privilege"
        r"|does not have permission to profile on",
        "The driver refused access to the GPU's performance counters.",
        "Run as root (--become), which for ncu means a job with no other user set; in a container, add "
        "--cap-add=SYS_ADMIN. With a desktop driver, the module option NVreg_RestrictProfilingToAdminUsers=0 and a "
        "reboot open them to all users.",
        _COUNTERS,
    ),
    Signature(
        "needs_privileges",
        _WORKLOAD_NEEDS_ROOT,
        "The profiler and the workload must both be root's for this.",
        "Run the playbook with --become, and set no other user for the job, its service or its container.",
    ),
    Signature(
        "needs_privileges",
        r"(?:option|switch|') requires root privileges|--run-as option is not allowed|Run this script.{0,80} as a root",
        "The tool needs root for this.",
        "Run it with sudo, or the playbook with --become.",
        unless=_WORKLOAD_NEEDS_ROOT,
    ),
    Signature(
        "needs_privileges",
        r"NvRmMemInit\w{0,20} failed.{0,40}Permission denied",
        "The user cannot open the Jetson's GPU devices.",
        "Add the user to the groups video and render; for a container, pass their numeric ids with --group-add.",
        ("cuda_trace",),
    ),
    Signature(
        "counters_busy",
        r"driver resource was unavailable|Already under profiling|CUPTI_ERROR_HARDWARE_BUSY",
        "Another tool, such as DCGM or a second profiler, holds the GPU's counters.",
        "Stop the other profiler. For DCGM, run dcgmi profile --pause before the job and --resume after it.",
        _COUNTERS,
    ),
    Signature(
        "counters_busy",
        r"MULTIPLE_SUBSCRIBERS|\bcupti\w{1,60}.{0,120}(?:=|returned|error|code) 39\b",
        "Something else in the process already uses CUPTI, which takes one subscriber.",
        "Turn off the workload's own profiler, such as torch.profiler or XLA's, and any other injected tool.",
        ("cuda_trace", "kernel_counters"),
    ),
    Signature(
        "driver_too_new",
        r"CUDA driver version \((?P<version>" + VERSION + r")\) is not supported by this build",
        "The driver serves CUDA {version}, which is newer than this nsys knows, so the CUDA trace may be empty.",
        "Install an nsys at least as new as the one that comes with CUDA {version}.",
        ("cuda_trace",),
        "warning",
    ),
    Signature(
        "driver_too_old",
        r"driver version \([\d.]{1,12}\) is no longer supported|Incompatible CUDA driver version"
        r"|driver is not compatible with Nsight|insufficient driver version(?!\. Skipping)"
        r"|driver version is insufficient|CUPTI_ERROR_OLD_PROFILER_API",
        "The GPU driver is too old for this build of the profiler, or for the workload's CUDA.",
        "Install the profiler that came with this driver's CUDA or JetPack, or update the driver.",
        ("cuda_trace", "kernel_counters"),
    ),
    Signature(
        "gpu_unsupported",
        r"(?<!Memory\s)Profiling is not supported on|ERR_NVCMPGPU|Unsupported GPU\b",
        "This build of ncu cannot profile this GPU.",
        "Compare the chip with ncu --list-chips, and install a version that lists it.",
        ("kernel_counters",),
    ),
    Signature(
        "gpu_unsupported",
        r"- Unsupported architecture|is not supported by available metric sets",
        "This build of nsys has no GPU metrics for this GPU.",
        "Drop gpu_metrics on GPUs before Turing and Orin. For a very new GPU, install a newer nsys.",
        ("gpu_metrics",),
    ),
    Signature(
        "gpu_unsupported",
        r"failed to connect to the CUDA driver|NVIDIA GPUs not found|no CUDA-capable device is detected",
        "No NVIDIA GPU or driver could be reached.",
        "Check that the driver is loaded, that a container has the GPU, and that no stub libcuda.so is on the path.",
        ("cuda_trace", *_COUNTERS),
    ),
    Signature(
        "viewer_too_old",
        r"created in Nsight \w+ version \((?P<version>" + VERSION + r")[^)]{0,40}\),?\s+(?:which is )?newer than",
        "The report was written by version {version}, which is newer than the one that tried to open it.",
        "Open it with {version} or newer, or read summary.json and timeline.json, which need no viewer.",
    ),
    Signature(
        "report_truncated",
        r"magic number mismatch|Qdstrm file is incomplete or invalid|database disk image is malformed",
        "The file ends early or is damaged.",
    ),
    Signature(
        "disk_space",
        r"No space left on device|database or disk is full|Disk quota exceeded",
        "A disk filled up.",
    ),
    Signature(
        "disk_space",
        r"recommends to have at least \d+ MiB available",
        "The temporary folder is nearly full.",
        severity="warning",
    ),
    Signature(
        "temp_unusable",
        r"Failed to (?:open/create|create|open) lock file|InterprocessLockFailed",
        "ncu could not take its lock file, which probably belongs to another user.",
        "When no other ncu runs, remove nsight-compute-lock from the temporary folder, or set a private TMPDIR.",
    ),
    Signature(
        "temp_unusable",
        r"Failed to create (?:temporary|directory .{0,200}(?:nvidia|nsight|nsys))|Cannot create temporary subdirectory"
        r"|Agent launcher (?:failed|exceeded|exited)",
        "nsys could not set itself up in the temporary folder, which may be missing, full or left behind by root.",
        "Set TMPDIR to an existing folder of your own, as boardlab.nsight.profile does, or remove /tmp/nvidia.",
    ),
    Signature(
        "temp_unusable",
        r"Permission denied .{0,300}(?:config\.ncu-cfg|NVIDIA Corporation)",
        "ncu could not read its settings in the home folder.",
        "Set HOME to a folder that the user can write, or pass --config-file off.",
    ),
    Signature(
        "option_unsupported",
        r"Failed to find metric (?!config for)(?:regex:\^?)?(?P<metric>[\w.]{1,120})",
        "ncu knows no metric called {metric} on this GPU.",
        "List the names with ncu --query-metrics. For every section, use --set full.",
    ),
    Signature(
        "option_unsupported",
        r"No metrics to collect found in sections",
        'ncu found nothing to measure, as when --set names a set that it lacks. There is no set "all".',
        "For every section, use --set full. ncu --list-sets names the others.",
    ),
    Signature(
        "option_unsupported",
        r"Option '--section (?P<section>[^'\n]{1,80})' did not match any section",
        "This build of ncu has no section {section}.",
        "Take a name from ncu --list-sections.",
    ),
    Signature(
        "option_unsupported",
        r"option is ambiguous and matches (?P<option>'[\w-]{1,60}')",
        "An option is cut so short that it could be {option} or another.",
        "Write it in full, as the build's --help does.",
    ),
    Signature(
        "option_unsupported",
        r"unrecogni[sz]ed option '(?P<option>-[\w-]{1,60})|option '(?P<option_>-[\w-]{1,60})[^'\n]{0,60}' is ambiguous",
        "This build has no option {option}.",
        "Look it up in the build's --help: options are renamed between versions. A job translates the known ones.",
    ),
    Signature(
        "option_unsupported",
        r"Illegal (?P<option>--[\w-]{1,60}) (?:args |option-)?argument:? (?P<value>'[^'\n]{0,80}'|[\w,-]{1,80})",
        "This build does not accept {value} for {option}.",
        "Look up the accepted values in the build's --help, or install a newer build.",
    ),
    Signature(
        "importer_missing",
        r"importer'? binary and its dependencies were not found|Unable to retrieve the importer version"
        r"|can't find importer binaries|Failed to get importer version",
        "nsys could not run its importer, so it left a raw .qdstrm in place of a report.",
        "Run boardlab.nsight.inspect on the .qdstrm to convert it, and boardlab.nsight.setup for a whole build.",
        _IMPORT,
    ),
    Signature(
        "import_failed",
        r"qdstrm file versions must match",
        "The importer is not of the stream's version.",
        "Convert it with QdstrmImporter of exactly the version that boardlab.nsight.inspect names.",
        _IMPORT,
    ),
    Signature(
        "import_failed",
        r"Wrong event order has been detected",
        "The importer met events out of order.",
        "Install nsys 2024.2 or newer, which users report to fix this, and capture again.",
        _IMPORT,
    ),
    Signature(
        "import_failed",
        r"Importation failed|Status: AnalysisFailed|Import Failed with unexpected exception",
        "The importer could not turn the stream into a report.",
        blocks=_IMPORT,
    ),
    Signature(
        "no_gpu_metrics",
        r"GPU Metrics.{0,40}(?:NVPA_STATUS_(?!SUCCESS)\w+|buffer overflow)",
        "GPU metrics sampling failed, perhaps part way through.",
        "Lower --gpu-metrics-frequency, stop other users of the counters, and turn off UVM access counter migration.",
        ("gpu_metrics",),
    ),
    Signature(
        "events_lost",
        r"Importation succeeded with non-fatal errors|CUPTI dropped \d+ records|Couldn't allocate CUPTI buff"
        r"|some events \(\s{0,8}\d+\) (?:were lost|could not be stored)|Sampling events were lost",
        "The profiler lost part of its data.",
    ),
    Signature(
        "profiler_failed",
        r"ConvertGpuTicksToSyncNs",
        "nsys could not match the GPU's clock to the CPU's, and wrote no report.",
        "On a Jetson, use the build made for its JetPack, not a generic Arm one: boardlab.nsight.setup chooses it "
        "unless nsight_nsys_source names another. In a sandbox with a virtual GPU, profile outside it.",
        ("cuda_trace",),
    ),
    Signature(
        "profiler_failed",
        r"Unknown ?Error on device|Failed to prepare (?:kernel|range) for profiling"
        r"|==ERROR== (?:LaunchFailed|UnknownError)",
        "ncu could not profile a kernel.",
        blocks=("kernel_counters",),
    ),
    Signature(
        "profiler_failed",
        r"(?P<name>CUPTI_ERROR_(?!MULTIPLE_SUBSCRIBERS|INSUFFICIENT_PRIV|HARDWARE_BUSY|OLD_PROFILER_API)\w{1,60})",
        "CUDA tracing failed with {name}.",
        blocks=("cuda_trace",),
    ),
    Signature(
        "profiler_failed",
        r"Report '[^'\n]{1,80}' encountered an internal error",
        "The profiler's own statistics failed. The report is not affected.",
        "Drop --stats=true and run nsys stats as a step of its own, or read summary.json.",
        severity="warning",
    ),
    Signature(
        "profiler_stuck",
        r"Waiting for termination of re-parented|process it created re-parented",
        "The workload left processes behind, and nsys waits for them.",
        "Pass --wait=primary, or have the workload stop its helpers.",
    ),
    Signature(
        "profiler_stuck",
        r"Press Ctrl-C to stop symbol files downloading",
        "nsys downloads symbol files before it writes the report, which can take long.",
        "Pass --resolve-symbols=false; in a job, under extra_args.",
    ),
    Signature("agent_lost", r"Connection to (?:the )?Agent lost", "nsys lost the connection to its own agent process."),
    Signature("profiler_stuck", r"No transition in \w{0,120}Agent", "nsys was interrupted while it shut down."),
    Signature(
        "capture_ended",
        r"request is not applicable in this state(?!: (?!Stop)\w+Request)"
        r"|(?:Collection stop|Range stop|Operation cancel) is not allowed in this state",
        "The session was not capturing: it had ended, or had not started.",
    ),
    Signature(
        "session_state",
        r"(?:Configuring|Collection start) is not allowed in this state",
        "nsys start was sent to a session that is already configured or started.",
    ),
    Signature(
        "session_state",
        r"(?:Process launch|Session shutdown|Sending a signal|The operation) is not allowed in this state"
        r"|request is not applicable in this state: (?!Stop)\w+Request",
        "An nsys session got a command that its state does not allow.",
    ),
    Signature(
        "session_state",
        r"Session (?:with )?name (?:'[^'\n]{0,200}' )?is already in use",
        "An nsys session of that name exists already.",
    ),
    Signature(
        "session_state",
        r"ERROR: session '[^'\n]{0,200}' not found|There are no active sessions",
        "There is no such nsys session: it has ended, or belongs to another user or TMPDIR.",
        "Send the command as the user who started the session. If the program has ended, look for its report.",
    ),
    Signature(
        "workload_failed",
        r"does not exist or is not an executable|Failed to find executable|target application is not an executable"
        r"|Executable (?:'[^'\n]{0,400}' )?(?:not found|not executable|path does not exist)",
        "The program to profile was not found, or is not executable.",
        "Give its full path, or list it under the job's upload.",
    ),
    Signature("throttled", r"System throttled due to", "The board slowed its clocks to protect itself."),
    Signature(
        "clock_skew",
        r"not yet valid certificate|certificate is not yet valid|Release file for \S{1,300} is not valid yet",
        "The machine's clock is behind, so certificates and repositories look invalid.",
        "Set the time (sudo timedatectl set-ntp true, or sudo date -s), then try again.",
    ),
    Signature(
        "python_too_old",
        r"future feature annotations is not defined",
        "The board's Python is 3.6, which ansible-core 2.17 and later cannot run modules on.",
        "Use ansible-core 2.16 for this board.",
    ),
)

# These say little, so only the first that matches is reported, and only when nothing above explains the failure.
VAGUE = (
    Signature(
        "gpu_unsupported",
        r"None of the installed GPUs are supported",
        "nsys can collect GPU metrics from none of the GPUs.",
        "Run nsys profile --gpu-metrics-devices=help as root to see why, or drop gpu_metrics.",
        ("gpu_metrics",),
    ),
    Signature(
        "option_unsupported", r"Illegal (?P<option>--[\w-]{1,60})", "This build does not accept {option} as given."
    ),
    Signature(
        "viewer_too_old",
        r"libprotobuf ERROR.{0,400}missing required fields|Version number is invalid|newer than your current version",
        "The report is probably newer than the nsys that tried to open it.",
        "Open it with the version that wrote it, or a newer one: boardlab.nsight.inspect names it.",
    ),
    Signature(
        "workload_failed",
        r"(?<![^\n])No such file or directory: (?P<path>\S.{0,200})",
        "{path} was not found.",
        "Correct the path, or list the file under the job's upload.",
    ),
    Signature(
        "export_failed",
        r"Exportation error|Failed to load report|Could not open report file",
        "The tool could not read the report.",
        "Run boardlab.nsight.inspect on it, which says whether it is whole and which version opens it.",
    ),
    Signature(
        "profiler_failed",
        r"==ERROR== (?!The application returned|No kernels)(?P<text>\S.{0,200})",
        "ncu reported: {text}",
    ),
)

CONSEQUENCES = (
    Signature(
        "workload_failed",
        r"application returned an error code \((?P<status>-?\d{1,10})\)",
        "The profiled program ended with status {status}.",
        "Run it without the profiler. If it fails only when profiled, try another version of the profiler.",
    ),
    Signature("workload_failed", r"&&&& FAILED TensorRT", "trtexec failed.", "Read its [E] lines."),
    Signature("no_report", r"No reports? (?:was|were) generated", "nsys wrote no report."),
    Signature("no_kernels", r"No kernels were profiled", "ncu profiled no kernel."),
    Signature(
        "no_cuda_activity",
        r"No CUDA events collected|does not contain CUDA trace data",
        "nsys recorded no CUDA activity.",
    ),
    Signature(
        "no_cuda_activity",
        r"does not contain CUDA kernel data",
        "The report lists no kernel.",
        "Kernels inside CUDA graphs are listed only with --cuda-graph-trace=node. "
        "Run boardlab.nsight.inspect on the report, which counts graphs and quotes its diagnostics.",
        severity="warning",
    ),
    Signature("no_nvtx_ranges", r"No NVTX events collected", "nsys recorded no NVTX event.", severity="warning"),
)


# The loader starts its messages with a path. Matching from the words after it keeps the search linear.
LOADER = (
    Signature(
        "glibc_too_old",
        r"version [`'\"\u2018]GLIBC_(?P<version>"
        + VERSION
        + r")['\"\u2019] not found(?: \(required by (?:[^)\n]{0,400}/)?"
        r"(?P<file>[^)/\n]{1,120})\))?",
        "{file} needs glibc {version}, which is newer than this system's.",
        "Install a build made for this release of the OS, or upgrade the OS; never replace glibc by hand. "
        "What does not use this file still works.",
    ),
    Signature(
        "libstdcxx_too_old",
        r"version [`'\"\u2018](?P<version>(?:GLIBCXX|CXXABI)_" + VERSION + r")['\"\u2019] not found"
        r"(?: \(required by (?:[^)\n]{0,400}/)?(?P<file>[^)/\n]{1,120})\))?",
        "{file} needs {version}, which this system's libstdc++ lacks.",
        "Install a build made for this release of the OS, or a newer libstdc++6.",
    ),
    Signature(
        "symbol_missing",
        r"(?:undefined symbol:|symbol) (?P<symbol>\w{1,200}),? version GLIBC_PRIVATE",
        "{file} needs {symbol}, a private symbol that this system's glibc does not have: the glibc is too new for it.",
        "Install a newer build of the profiler. Until then, leave osrt out of trace.",
    ),
    Signature(
        "symbol_missing",
        r"undefined symbol: (?P<symbol>\w{1,200})\b(?!, version GLIBC_PRIVATE)",
        "{file} needs the symbol {symbol}, which no loaded library has.",
        "Check LD_LIBRARY_PATH for libraries of another version, and run boardlab.nsight.doctor.",
    ),
    Signature(
        "library_missing",
        r"error while loading shared libraries: (?:[^:\n]{0,400}/)?(?P<library>[\w.+-]{1,120})",
        "{file} could not load {library}.",
        "{get_library} If it is one of the profiler's own files, install the profiler with boardlab.nsight.setup, "
        "which sets the library path.",
    ),
    Signature(
        "library_missing",
        r"\b(?P<library>lib[\w.+-]{1,120}): cannot open shared object file",
        "{library} could not be loaded.",
        "{get_library} If it is installed, add its folder to LD_LIBRARY_PATH in the job's env.",
    ),
)


# Why nsys cannot sample the CPU, from its warnings and from the report of nsys status --environment.
_SAMPLING = ("cpu_sampling",)
_DO_WITHOUT = "--sample=none --cpuctxsw=none"

_NO_PERF_EVENTS = r"perf_event_open.{0,30}\bFail"
_EVEN_FOR_ROOT = r"Root privilege: enabled[\s\S]{0,1000}?" + _NO_PERF_EVENTS
_PARANOID = r"(?:disabled|requires).{0,80}paranoid level|Change the paranoid level to [02]|" + _NO_PERF_EVENTS
_UNEXPLAINED = (
    r"(?:Sampling trigger event available|Sampling Environment|Profiling Environment \(process-tree\)): Fail"
    r"|CPU IP/backtrace sampling not supported, disabling"
)

SAMPLING = (
    Signature(
        "perf_paranoid",
        _EVEN_FOR_ROOT,
        "Even root cannot open perf events here, so nsys cannot sample the CPU.",
        "In a container, add --cap-add=SYS_ADMIN. Otherwise the kernel may lack perf events: pass " + _DO_WITHOUT + ".",
        _SAMPLING,
        "warning",
    ),
    Signature(
        "perf_paranoid",
        _PARANOID,
        "The kernel does not let this user sample the CPU.",
        "Run as root, lower kernel.perf_event_paranoid to 2, or pass " + _DO_WITHOUT + ".",
        _SAMPLING,
        "warning",
        unless=_EVEN_FOR_ROOT,
    ),
    Signature(
        "perf_paranoid",
        _UNEXPLAINED,
        "nsys cannot sample the CPU here.",
        "Run nsys status --environment as root, or on Windows as an administrator. If that fails too, the kernel "
        "offers nothing to sample with: pass " + _DO_WITHOUT + ".",
        _SAMPLING,
        "warning",
        unless=_PARANOID,
    ),
    Signature(
        "perf_paranoid",
        r"Profiling Environment \(system-wide\): Fail",
        "nsys can sample the workload's own processes, but not the whole system.",
        "Only system-wide sampling needs more: run as root, or lower kernel.perf_event_paranoid to 0.",
        severity="info",
        unless=_PARANOID + "|" + _UNEXPLAINED,
    ),
)
