"""Command lines from users' posts, fitted to real builds, which must then accept them."""

import subprocess

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import Refusal
from ansible_collections.boardlab.nsight.plugins.module_utils._tools.command import CommandBuilder
from ansible_collections.boardlab.nsight.plugins.module_utils._tools.nsys.translations import DIALECT
from ansible_collections.boardlab.nsight.plugins.module_utils._tools.options import OptionReader
from ansible_collections.boardlab.nsight.plugins.module_utils._tools.registry import command_builder_of, layout_of
from ansible_collections.boardlab.nsight.plugins.plugin_utils._config.job_parsing import parse_jobs

OLD_REPORT = "nsys profile --force-overwrite true --trace=cuda,cudnn,cublas,osrt,nvtx -o x.qdrep trtexec --onnx=m.onnx"
METRICS = (
    "nsys profile --trace=cuda,nvtx --stats=true --gpu-metrics-device=all --gpu-metrics-set=0 --cuda-graph-trace=node "
    "-o test trtexec --fp16"
)
KERNELS = "ncu --target-processes all --kernel-name regex:.+ --metrics all --csv --export r --force-overwrite trtexec"


@pytest.fixture
def fitted(builds):
    def fit(command, version, **options):
        ((job, _),) = parse_jobs([{"name": "a", "command": command, **options}])
        tree = getattr(builds, f"{job['tool']}_tree")(version)
        machine = "x64" if builds.arch == "amd64" else ("a64", "armv8")
        install = next(
            item for item in layout_of(job["tool"]).recognise(str(tree)) if item["target_dir"].endswith(machine)
        )
        return install, command_builder_of(job["tool"]).plan(install, job)

    return fit


def run_with_true(install, plan, folder):
    launcher = command_builder_of(install["tool"])
    command = launcher.command(install, plan, f"pasted{abs(hash(folder))}", str(folder / "report"))
    env = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "TMPDIR": str(folder), **launcher.environment(install)}
    return subprocess.run(
        [*command, "true"], env=env, cwd=folder, capture_output=True, text=True, timeout=120, check=False
    )


@pytest.mark.parametrize("version", ["2022.4.2", "2023.4.4", "2026.1"])
def test_the_users_output_gives_way_to_ours(fitted, version, tmp_path):
    install, plan = fitted(OLD_REPORT, version)
    assert (plan.workload, plan.expect) == (["trtexec", "--onnx=m.onnx"], ["cuda"])
    assert plan.traced == ["cuda", "cudnn", "cublas", "osrt", "nvtx"]
    assert run_with_true(install, plan, tmp_path).returncode == 0
    assert list(tmp_path.glob("report.*")) and not list(tmp_path.glob("x.*"))


@pytest.mark.parametrize(("version", "name"), [("2023.4.4", "gpu-metrics-device"), ("2026.1", "gpu-metrics-devices")])
def test_a_renamed_option_gets_the_builds_spelling(fitted, version, name):
    _, plan = fitted(METRICS, version)
    assert {f"--{name}=all", "--gpu-metrics-set=0", "--cuda-graph-trace=node"} <= set(plan.options)
    assert (plan.workload, plan.expect) == (["trtexec", "--fp16"], ["cuda", "gpu_metrics"])
    assert not [option for option in plan.options if option.startswith(("--stats", "--output"))]


@pytest.mark.parametrize("version", ["2024.1.1", "2026.1"])
def test_nvprofs_metrics_all_becomes_the_full_set(fitted, version, tmp_path):
    install, plan = fitted(KERNELS, version)
    assert plan.options == ["--target-processes=all", "--kernel-name=regex:.+", "--set=full"]
    assert plan.workload == ["trtexec"] and "warning" in [item["severity"] for item in plan.findings]
    # Either answer comes only after the options were accepted. With no driver, the newer build fails the program.
    said = run_with_true(install, plan, tmp_path).stdout
    assert "No kernels were profiled" in said or "The application returned an error code" in said


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("nsys profile --tarce=cuda ./app", "Did you mean --trace?"),
        ("nsys profile --trace=cuda,tensorrt ./app", "This build traces: "),
        ("nsys profile --force-overwrite ./app", "--force-overwrite=true"),
        ("nsys profile --kill=hup ./app", "or a signal's number"),
        ("nsys profile --soc-metrics=true ./app", "Only Tegra builds have it."),
        ("nsys profile --accelerator-trace=nvmedia ./app", "Only Tegra builds have it."),
        ("nsys profile --process-scope process-tree ./app", "Only Tegra builds have it."),
        ("ncu --set all ./app", "has no set 'all'. Use --set full."),
        ("ncu --set default ./app", "Use --set basic."),
        ("ncu --section speedoflight ./app", "Use --section SpeedOfLight."),
        ("ncu --section Memory ./app", "It has: "),
        ("ncu --replay-mode app ./app", "does not take --replay-mode=app"),
        ("ncu --mode=launch ./app", "Leave --mode out."),
        ("ncu --list-sets ./app", "profiles nothing"),
    ],
)
def test_a_mistake_is_named(fitted, command, said):
    with pytest.raises(Refusal) as caught:
        fitted(command, "2023.4.4" if command.startswith("nsys") else "2024.1.1")
    assert said in "{message} {remedy}".format(**caught.value.findings[0])


@pytest.mark.parametrize(
    ("typed", "version", "passed"),
    [
        ("-c cudaProfilerApi --stop-on-range-end=true", "2023.4.4", "--capture-range-end=stop-shutdown"),
        ("-c cudaProfilerApi --stop-on-range-end false", "2026.1", "--capture-range-end=none"),
        ("-c cudaProfilerApi --capture-range-end=stop", "2020.4.3", "--stop-on-range-end=true --kill=none"),
        ("-s cpu --cudabacktrace=true --cudabacktrace-threshold=10000", "2023.4.4", "--cudabacktrace=all:10000"),
        ("--cudabacktrace=true --cudakernelbacktrace-threshold=5", "2022.4.2", "--cudabacktrace=kernel:5,memory:1000"),
        ("--cudabacktrace=all:500", "2020.4.3", "--cudabacktrace=true --cudabacktrace-threshold=500"),
        ("-s process-tree", "2020.4.3", "--sample=cpu"),
        ("--event-sampling-frequency=20", "2023.4.4", "--event-sampling-interval=50"),
        ("--event-sampling-interval=100", "2022.4.2", "--event-sampling-frequency=10"),
        ("-t opengl --debug-markers=true", "2026.1", "--trace=opengl-annotations"),
        ("--python-nvtx-annotations=a.json", "2026.1", "--python-functions-trace=a.json"),
        ("-t nvtx --enable network_interface --enable x", "2026.1", "--enable=network_interface --enable=x"),
        ("-t nvtx,cudla", "2026.1", "--trace=nvtx,cudla"),
        ("-t nvtx,cudla", "2023.4.4", "--trace=nvtx,cudla"),
        ("--python-backtrace", "2026.1", "--python-backtrace "),
    ],
)
def test_another_versions_options_become_ones_that_the_build_takes(fitted, typed, version, passed):
    install, plan = fitted(f"nsys profile {typed} ./app", version)
    assert passed in " ".join(plan.options) and plan.workload == ["./app"]
    assert command_builder_of("nsys").ask(install, "profile", "--help", *plan.options).status == 0


def changes(plan):
    return " ".join(item["message"] for item in plan.findings if item["severity"] == "warning")


@pytest.mark.parametrize(
    "typed", ["--cudabacktrace=all --python-backtrace=cuda", "-b dwarf", "--sampling-period=500000"]
)
def test_sampling_stays_on_where_an_option_depends_on_it(fitted, typed):
    _, plan = fitted(f"nsys profile -t cuda,nvtx {typed} ./app", "2023.4.4")
    assert not [option for option in plan.options if option.startswith(("--sample=", "--cpuctxsw"))]
    assert (plan.wants, plan.expect) == (("cpu_sampling",), ["cuda"])


def test_what_alters_the_measurement_is_a_warning(fitted):
    def said(line, **options):
        return changes(fitted(line, "2023.4.4", **options)[1])

    assert "added --trace=cuda,nvtx,osrt --sample=none --cpuctxsw=none --wait=primary" in said("nsys profile ./app")
    whole = "nsys profile -t nvtx -s none --cpuctxsw=none --wait=all -o x --stats=true"
    assert said(f"{whole} ./app") == said("./app") == ""
    assert "--trace=nvtx gave way to --trace=osrt" in said(f"{whole} ./app", trace="osrt")
    assert "rounded up" in said("./app", delay=0.5)
    assert "--stop-on-exit=false was left out" in said(f"{whole} -x false -d 5 ./app")


def test_an_option_that_the_help_omits_is_asked_of_the_build(fitted):
    install, _ = fitted("./app", "2026.1")
    builder = command_builder_of("nsys")
    reader = OptionReader("nsys", [], DIALECT, lambda words: builder.ask(install, "profile", "--help", *words))
    assert reader.read(["--enable", "x", "./app"]) == ([("enable", "x")], ["./app"])
    with pytest.raises(Refusal, match="no option --session-old, which the collection needs"):
        reader.require("session-new", "session-old")


def test_the_switches_of_ncu_are_known_without_its_help(fitted):
    builder = command_builder_of("ncu")
    options = builder.option_reader(fitted("ncu ./app", "2026.1")[0]).options
    assert not [name for name in builder.switches[1:] if options[name[2:]].takes_value]


# The embedded edition cannot be had. These are its options as NVIDIA's guide lists them, in the form of a help.
EMBEDDED = """
\t--process-scope=
\t   Possible values are 'main', 'process-tree' or 'system-wide'.
\t--sampling-trigger=
\t   Possible values are 'timer', 'sched', 'perf' or 'cuda'.
\t--sampling-frequency=
"""


@pytest.mark.parametrize(
    ("options", "added"),
    [
        ({}, {"--process-scope=process-tree"}),
        ({"cpu_sampling": True}, {"--process-scope=process-tree", "--sampling-trigger=perf"}),
        (
            {"extra_args": "--cpuctxsw=process-tree --process-scope=main"},
            {"--process-scope=main", "--sampling-trigger=perf"},
        ),
        ({"cpu_sampling": True, "extra_args": "--sampling-frequency=100"}, {"--process-scope=process-tree"}),
    ],
)
def test_the_embedded_edition_follows_children_and_gets_its_trigger(fitted, monkeypatch, options, added):
    real_help = CommandBuilder.ask_help
    monkeypatch.setattr(CommandBuilder, "ask_help", lambda *words: real_help(*words) + EMBEDDED)
    _, plan = fitted("./app", "2023.4.4", **options)
    assert {option for option in plan.options if option.startswith(("--process-", "--sampling-trigger"))} == added


def test_short_options_may_be_joined(fitted):
    _, plan = fitted("ncu -fo scan --set full true", "2024.1.1")
    assert (plan.options[0], plan.workload) == ("--set=full", ["true"])
