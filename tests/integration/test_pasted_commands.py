"""Command lines from users' posts, fitted to real builds, which must then accept them."""

import subprocess

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import Refusal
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
    def fit(command, version):
        ((job, _),) = parse_jobs([{"name": "a", "command": command}])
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
    ],
)
def test_a_mistake_is_named(fitted, command, said):
    with pytest.raises(Refusal) as caught:
        fitted(command, "2023.4.4")
    assert said in caught.value.findings[0]["remedy"]
