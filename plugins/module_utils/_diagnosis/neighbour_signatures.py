# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The failures of what runs beside a profiler: the shell, nvpmodel, TensorRT and nvprof."""

from .signatures import Signature

_BUILD_IT_HERE = "Build the engine on this board with its own TensorRT: trtexec --onnx=MODEL --saveEngine=ENGINE."
_PROFILERS = "nsys|ncu|nv-nsight-cu-cli|ndld-prof"
_POWER_TOOLS = "nvpmodel|jetson_clocks"
_EXPLAINED = "|".join((_PROFILERS, _POWER_TOOLS, "tegrastats|trtexec|nvprof|nvcc|nvidia-smi"))


def _missing(names: str) -> str:
    """How shells, sudo, env, Ubuntu's helper, Docker, Python and Windows say that there is no such command."""
    return (
        r"(?<![\w.-])(?P<name>NAMES)['\"\u2019]?(?:: (?:command )?not found|: No such file| not found, "
        r"|: executable file not found| is not recognized as)"
        r"|(?:command not found: |No such file or directory: '?)(?:[^'\n]{0,400}/)?(?P<name_>NAMES)(?![\w./-])"
    ).replace("NAMES", names)


_COMMANDS = (
    Signature(
        "not_installed",
        _missing(_PROFILERS),
        "{name} was not found. Under sudo the PATH is secure_path, which leaves out CUDA's folders.",
        "Give the full path, or run boardlab.nsight.setup with the tool in nsight_tools, which links it into "
        "/usr/local/bin.",
    ),
    Signature(
        "workload_failed",
        _missing("trtexec"),
        "trtexec was not found.",
        "It is in /usr/src/tensorrt/bin, which is not on a shell's PATH, or in /usr/bin with newer JetPacks. "
        "If it is in neither, install TensorRT: the collection does not.",
    ),
    Signature(
        "workload_failed",
        _missing("nvcc|nvprof"),
        "{name} was not found.",
        "Look in /usr/local/cuda/bin, which is on neither a shell's PATH nor sudo's. It is part of the CUDA toolkit, "
        "which the collection does not install.",
    ),
    Signature(
        "power_unsupported",
        _missing(_POWER_TOOLS),
        "{name} was not found. Only Jetson Linux has it.",
        "Run it with sudo on the Jetson itself, outside any container. On another board, leave power_mode and "
        "lock_clocks out of the job.",
    ),
    Signature(
        "no_telemetry",
        _missing("tegrastats"),
        "tegrastats was not found. Only Tegra boards have it.",
        "Run it on the board itself, outside any container.",
    ),
    Signature(
        "no_telemetry",
        _missing("nvidia-smi"),
        "nvidia-smi was not found. Older JetPacks have none.",
        "On a Jetson, use tegrastats. Elsewhere it comes with NVIDIA's driver.",
    ),
)

# nvpmodel ends its line with the error's number: 1 and 13 are EPERM and EACCES.
_NVPMODEL_REFUSED = r"NVPM ERROR: Error (?:opening|writing).{1,400}: (?:1|13)\b"
_NVPMODEL_BAD_MODE = r"request for bad power mode (?P<mode>-?\d{1,9})"
_NVPMODEL_REBOOT = r"Reboot required for changing to this power mode|DO YOU WANT TO REBOOT NOW"
_NVPMODEL = (
    Signature(
        "needs_privileges",
        _NVPMODEL_REFUSED,
        "nvpmodel needs root, even to read the power mode in full.",
        "Run it with sudo, or the playbook with --become.",
    ),
    Signature("power_mode_unknown", _NVPMODEL_BAD_MODE, "The board has no power mode {mode}."),
    Signature("power_mode_needs_reboot", _NVPMODEL_REBOOT, "nvpmodel can enter that power mode only by rebooting."),
    Signature(
        "power_failed",
        r"NVPM ERROR: ",
        "nvpmodel could not read or set the power mode.",
        "Check that /etc/nvpmodel.conf is the one for this module, and that nvpmodel runs outside any container. "
        "Some modes can be set only before the GPU is first used: reboot, then run sudo nvpmodel -m ID.",
        unless="|".join((_NVPMODEL_REFUSED, _NVPMODEL_BAD_MODE, _NVPMODEL_REBOOT)),
    ),
)

_OTHER_VERSION = (
    r"Version tag does not match|engine plan file is not compatible with this version of TensorRT"
    r"|engine created with incompatible serialization version"
)
_OTHER_GPU = r"engine plan file is generated on an incompatible device"
_NO_ENGINE = r"Magic tag does not match|kPLAN_MAGIC_TAG failed"
_OTHER_PLATFORM = r"Platform specific tag mismatch"
_NO_FILE = r"Error opening engine file"
_NO_PLUGIN = (
    r"getPluginCreator could not find plugin:? (?P<name>[\w.:-]{1,80})"
    r"|Cannot find plugin: (?P<name_>[\w.:-]{1,80}), version"
)
_TENSORRT = (
    Signature(
        "workload_failed", _OTHER_VERSION, "The engine was built by another version of TensorRT.", _BUILD_IT_HERE
    ),
    Signature("workload_failed", _OTHER_GPU, "The TensorRT engine was built for another GPU.", _BUILD_IT_HERE),
    Signature(
        "workload_failed", _OTHER_PLATFORM, "The TensorRT engine was built for another platform.", _BUILD_IT_HERE
    ),
    Signature(
        "workload_failed",
        _NO_ENGINE,
        "The file is no engine of this TensorRT: it is a model, is damaged, or comes from another version.",
        _BUILD_IT_HERE,
    ),
    Signature(
        "workload_failed",
        _NO_FILE,
        "The TensorRT engine's file could not be opened.",
        "Give its full path on the board, or list it under the job's upload.",
    ),
    Signature(
        "workload_failed",
        _NO_PLUGIN,
        "TensorRT has no plugin or operator called {name}.",
        "Load the library that holds the plugin (see trtexec --help), or export the model without that operator.",
    ),
    Signature(
        "workload_failed",
        r"Engine deserialization failed|Deserialize the cuda engine failed",
        "TensorRT could not load the engine.",
        _BUILD_IT_HERE,
        unless="|".join((_OTHER_VERSION, _OTHER_GPU, _OTHER_PLATFORM, _NO_ENGINE, _NO_FILE, _NO_PLUGIN)),
    ),
)

_NVPROF = Signature(
    "gpu_unsupported",
    r"nvprof is not supported on|nvprof doesn't support the underlying device"
    r"|Skipping profiling on device \d+ since profiling is not supported",
    "nvprof cannot profile this GPU, as it cannot an Orin's or any later one.",
    "Use nsys for a timeline, or ncu for a kernel's counters. boardlab.nsight.profile runs both.",
)

_NO_TERMINAL = Signature(
    "container_failed",
    r"the input device is not a TTY",
    "Docker was asked for a terminal, and had none to give.",
    "Leave -t and -it out of docker run or docker exec.",
)

NEIGHBOURS = (*_COMMANDS, *_NVPMODEL, *_TENSORRT, _NVPROF, _NO_TERMINAL)

# Narrower than the wordings above, since "x: not found" is said of many things that are no commands.
OTHER_COMMAND = Signature(
    "workload_failed",
    r"(?:sh|sudo): (?:line \d+: |\d+: )?(?!(?:NAMES):)(?P<name>[\w.+-]{1,80}): (?:command )?not found"
    r"|(?:env: |Command )['\u2018](?!(?:NAMES)['\u2019])(?P<name__>[\w.+-]{1,80})['\u2019](?:: No such file| not found)"
    r"|command not found: (?!(?:NAMES)\s|(?:NAMES)$)(?P<name_>[\w.+-]{1,80})".replace("NAMES", _EXPLAINED),
    "There is no command {name} on the PATH.",
    "Give its full path, install it, or list it under the job's upload.",
)
