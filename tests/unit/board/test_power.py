"""Power modes, clocks, cooling and telemetry, against the stand-ins and a made-up /sys."""

import csv
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._board import nvpmodel, power, sensors
from ansible_collections.boardlab.nsight.plugins.module_utils._board.tegrastats import parse_line
from ansible_collections.boardlab.nsight.plugins.module_utils._board.telemetry import Telemetry
from ansible_collections.boardlab.nsight.plugins.module_utils._board.telemetry_csv import (
    TelemetryWriter,
    summarise_telemetry,
)
from ansible_collections.boardlab.nsight.plugins.module_utils._records.finding import Refusal
from ansible_collections.boardlab.nsight.plugins.module_utils._runner import board_power
from ansible_collections.boardlab.nsight.plugins.module_utils._runner.processes import is_alive
from tests.support.checkout import CHECKOUT

STAND_INS = CHECKOUT / "tests/stand_ins"


class Jetson:
    def __init__(self, root):
        self.root = root
        self.journal = str(root / "a spool/journal")
        self.write("etc/nvpmodel.conf", (STAND_INS / "nvpmodel.conf").read_text())
        self.write("boot_id", "first")
        (root / "bin").mkdir()
        for name in ("nvpmodel", "jetson_clocks", "tegrastats"):
            self.install(name)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        staged = self.root / "staged"
        staged.write_text("{}\n".format(content))
        staged.replace(path)

    def install(self, name, script=None):
        # Some tests start a stand-in dozens of times, so each start is kept cheap.
        text = (
            "#!/bin/sh\n" + script if script else "#!{} -S\n{}".format(sys.executable, (STAND_INS / name).read_text())
        )
        self.write("bin/" + name, text)
        (self.root / "bin" / name).chmod(0o755)

    def set_zone(self, number, name, celsius):
        self.write("sys/class/thermal/thermal_zone{}/type".format(number), name)
        self.write("sys/class/thermal/thermal_zone{}/temp".format(number), int(celsius * 1000))

    def reboot(self):
        shutil.rmtree(str(self.root / "run"))
        self.write("boot_id", "second")

    @property
    def state(self):
        return nvpmodel.current_mode().name, (self.root / "run/stand_in_clocks").exists()


@pytest.fixture
def jetson(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "{}:{}".format(tmp_path / "bin", os.environ["PATH"]))
    monkeypatch.setenv("STAND_IN_ROOT", str(tmp_path))
    monkeypatch.setattr(nvpmodel, "CONFIGURATION", str(tmp_path / "etc/nvpmodel.conf"))
    monkeypatch.setattr(nvpmodel, "CHOSEN_CONFIGURATION", str(tmp_path / "var/lib/nvpmodel/conf_file_path"))
    monkeypatch.setattr(sensors, "SYS", str(tmp_path / "sys"))
    monkeypatch.setattr(power, "BOOT_ID", str(tmp_path / "boot_id"))
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    return Jetson(tmp_path)


def codes(findings):
    return [item["code"] for item in findings]


def test_conditions_as_root_hold_the_memory_clock(jetson):
    jetson.set_zone(0, "cpu-thermal", 48.5)
    jetson.set_zone(1, "CV0-therm", -256)
    found = power.conditions()
    assert (found["power_mode"], found["temperatures_c"]) == ("25W", {"cpu": 48.5})
    assert found["clocks"]["emc"] == {"min_mhz": 204, "max_mhz": 3199, "current_mhz": 204}
    assert found["clocks"]["cpu5"]["max_mhz"] == 1344


def test_conditions_without_root_come_from_sysfs(jetson, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    jetson.install("nvpmodel", "printf 'NV Fan Mode:quiet\\nNV Power Mode: MAXN\\n0\\nNVPM ERROR: no access\\n'")
    for which, mhz in (("min", 306), ("max", 918), ("cur", 408)):
        jetson.write("sys/class/devfreq/17000000.ga10b/{}_freq".format(which), mhz * 1000000)
    clocks = {"gpu": {"min_mhz": 306, "max_mhz": 918, "current_mhz": 408}}
    assert power.conditions() == {
        "power_mode": "MAXN",
        "clocks_locked": False,
        "clocks": clocks,
        "temperatures_c": None,
    }
    assert codes(power.check("25W", True)) == ["needs_privileges"] * 2
    assert power.check("0", False) == []


def test_a_machine_that_is_no_jetson(jetson):
    shutil.rmtree(str(jetson.root / "bin"))
    assert power.conditions() == {"power_mode": None, "clocks_locked": False, "clocks": None, "temperatures_c": None}
    assert codes(power.check("MAXN", True)) == ["power_unsupported"] * 2
    power.apply("", False, jetson.journal)
    with Telemetry(str(jetson.root)) as telemetry:
        pass
    assert power.check("", False) == power.restore(jetson.journal) == telemetry.findings == []
    assert not os.path.exists(jetson.journal) and not (jetson.root / "telemetry.csv").exists()


def test_obstacles_are_named_before_anything_changes(jetson):
    (unknown,) = power.check("MAXN", False)
    assert (unknown["code"], unknown["remedy"]) == ("power_mode_unknown", "Use one of: 15W, 25W, MAXN_SUPER, 7W.")
    (reboot,) = power.check("7W", True)
    assert reboot["code"] == "power_mode_needs_reboot" and "nvpmodel -m 3" in reboot["remedy"]
    with pytest.raises(Refusal):
        power.apply("7W", True, jetson.journal)
    assert jetson.state == ("25W", False)


@pytest.mark.parametrize("locked_before", [False, True])
@pytest.mark.parametrize(("mode", "lock"), [("maxn_super", True), ("15W", False), ("", True)])
def test_the_board_is_left_as_it_was(jetson, locked_before, mode, lock):
    if locked_before:
        jetson.write("run/stand_in_clocks", "")
    power.apply(mode, lock, jetson.journal)
    assert jetson.state == (mode.upper() or "25W", lock)
    assert power.restore(jetson.journal) == []
    assert jetson.state == ("25W", locked_before)
    assert os.listdir(jetson.journal) == []


def test_a_job_after_a_crash_restores_the_boards_own_settings(jetson):
    power.apply("MAXN_SUPER", True, jetson.journal)
    power.apply("15W", False, jetson.journal)
    assert jetson.state == ("15W", False)
    power.restore(jetson.journal)
    assert jetson.state == ("25W", False)


def test_after_a_reboot_only_the_mode_is_put_back(jetson):
    jetson.write("run/stand_in_clocks", "")
    power.apply("MAXN_SUPER", True, jetson.journal)
    jetson.reboot()
    assert power.restore(jetson.journal) == []
    assert jetson.state == ("25W", False)


def test_a_failed_restore_does_what_it_can_and_is_tried_again(jetson):
    power.apply("MAXN_SUPER", True, jetson.journal)
    jetson.install("jetson_clocks", "echo broken; exit 1")
    (failure,) = power.restore(jetson.journal)
    assert (failure["code"], failure["evidence"], jetson.state[0]) == ("power_not_restored", "broken", "25W")
    jetson.install("jetson_clocks")
    assert power.restore(jetson.journal) == []
    assert os.listdir(jetson.journal) == []


def test_an_unforeseen_reboot_question_is_answered_no(jetson, monkeypatch):
    monkeypatch.setattr(nvpmodel, "needs_reboot", lambda current, wanted: False)
    with pytest.raises(Refusal) as refusal:
        power.apply("7W", True, jetson.journal)
    assert codes(refusal.value.findings) == ["power_mode_needs_reboot"]
    assert power.restore(jetson.journal) == []
    assert jetson.state == ("25W", False)


def test_a_mode_that_did_not_take_is_a_failure(jetson):
    jetson.install("nvpmodel", "printf 'NV Power Mode: 25W\\n1\\n'")
    with pytest.raises(Refusal, match="did not enter 15W"):
        power.apply("15W", False, jetson.journal)


@pytest.mark.parametrize(
    ("stuck", "said", "evidence"),
    [
        ("gpu", "gpu may run at 306 to 918 MHz", "Error: Failed to max GPU frequency!"),
        ("cpu", "cpu5 may run at 730 to 1344 MHz", ""),
        ("emc", "the memory clock is free", ""),
    ],
)
def test_a_lock_that_exits_0_and_did_not_take_is_a_failure(jetson, monkeypatch, stuck, said, evidence):
    monkeypatch.setattr(power, "_SETTLING_S", 0, raising=False)
    jetson.write("run/stand_in_stuck", stuck)
    with pytest.raises(Refusal, match=said) as refusal:
        power.apply("15W", True, jetson.journal)
    assert [(item["code"], item["evidence"] or "") for item in refusal.value.findings] == [("power_failed", evidence)]
    assert power.restore(jetson.journal) == [] and jetson.state == ("25W", False)


def test_a_lock_that_cannot_be_read_back_is_a_failure(jetson):
    jetson.install("jetson_clocks", '[ "$1" = --show ] || exec {} "$@"'.format(STAND_INS / "jetson_clocks"))
    with pytest.raises(Refusal, match="shows no clock"):
        power.apply("", True, jetson.journal)


def test_the_recorded_lock_is_the_one_that_is_seen_whoever_set_it(jetson):
    assert power.conditions()["clocks_locked"] is False
    subprocess.check_call(["jetson_clocks"])
    assert power.conditions()["clocks_locked"] is True
    # As a job's `before` might.
    subprocess.check_call(["nvpmodel", "-m", "0"])
    assert (power.conditions()["power_mode"], power.conditions()["clocks_locked"]) == ("15W", False)


def test_without_root_a_lock_is_seen_in_sysfs_though_a_core_is_off(jetson, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    for core, lowest in enumerate((2035200, 345600)):
        for which, khz in (("min", lowest), ("max", 2035200), ("cur", lowest)):
            jetson.write("sys/devices/system/cpu/cpu{}/cpufreq/scaling_{}_freq".format(core, which), khz)
    assert power.conditions()["clocks_locked"] is False
    jetson.write("sys/devices/system/cpu/cpu1/online", 0)
    assert power.conditions()["clocks_locked"] is True


def test_a_newer_journal_is_left_alone(jetson):
    jetson.write("a spool/journal/power.json", '{"format": 2}')
    (failure,) = power.restore(jetson.journal)
    assert "Upgrade" in failure["remedy"]
    assert os.listdir(jetson.journal) == ["power.json"]


@pytest.fixture
def shared(jetson, monkeypatch):
    """The board, with its journal where every project finds it."""
    jetson.write("state/other", "")
    jetson.write("units/nsight-nightly.service", "")
    jetson.write("runner.pyz", "A stand-in for the runner.")
    jetson.install("systemctl", "exit 0")
    monkeypatch.setattr(board_power, "STATE_FOLDER", str(jetson.root / "state"))
    monkeypatch.setattr(board_power, "UNIT_FOLDER", str(jetson.root / "units"))
    monkeypatch.setattr(sys, "argv", [str(jetson.root / "runner.pyz")])
    return jetson


def cut_power_in(board, mode, lock=True):
    board_power.change(mode, lock)
    board.reboot()


def test_a_running_jobs_settings_are_neither_reported_nor_undone(shared, monkeypatch):
    board_power.change("MAXN_SUPER", True)
    assert "Before=nsight-nightly.service" in (shared.root / "units" / board_power.UNIT).read_text()
    with monkeypatch.context() as another_process:
        another_process.setattr(os, "getpid", os.getppid)
        assert board_power.put_back() == board_power.outstanding() == board_power.files() == []
    assert shared.state == ("MAXN_SUPER", True)
    assert board_power.put_back() == []
    assert shared.state == ("25W", False) and not list(shared.root.rglob("boardlab-*"))


def test_after_a_power_cut_any_job_first_puts_the_mode_back(shared):
    cut_power_in(shared, "MAXN_SUPER")
    (left,) = board_power.outstanding()
    assert left["message"] == "An earlier job left the board in the power mode MAXN_SUPER, where it had 25W (id 1)."
    board_power.change("", False)
    assert shared.state == ("25W", False) and not list(shared.root.rglob("boardlab-*"))


def test_a_lock_that_the_owner_set_at_boot_stays(shared):
    cut_power_in(shared, "MAXN_SUPER")
    shared.write("run/stand_in_clocks", "")
    assert board_power.put_back() == [] and shared.state == ("25W", True)


@pytest.mark.parametrize(("chosen", "name"), [("0", "15W"), ("1", "25W")])
def test_a_mode_that_someone_chose_after_the_boot_stays(shared, chosen, name):
    cut_power_in(shared, "MAXN_SUPER")
    subprocess.check_call(["nvpmodel", "-m", chosen])
    assert board_power.outstanding() == board_power.put_back() == []
    assert shared.state == (name, False) and not list(shared.root.rglob("boardlab-*"))


def test_without_root_nothing_is_measured_in_a_mode_that_was_left(shared, monkeypatch):
    cut_power_in(shared, "MAXN_SUPER")
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(Refusal) as refusal:
        board_power.change("", False)
    assert codes(refusal.value.findings) == ["power_not_restored"] and shared.state[0] == "MAXN_SUPER"


def test_nothing_is_measured_until_a_failed_restore_succeeds(shared):
    board_power.change("", True)
    shared.install("jetson_clocks", "exit 1")
    with pytest.raises(Refusal, match="not put back"):
        board_power.change("", False)
    assert "with its clocks changed" in board_power.outstanding()[0]["message"]
    shared.reboot()
    assert board_power.outstanding() == board_power.put_back() == board_power.files() == []


def test_cooling_down(jetson):
    assert "no temperature sensor" in power.cool_down(50, 60)[0]["message"]
    jetson.set_zone(0, "PMIC-Die", 100)
    jetson.set_zone(1, "GPU-therm", 71)
    assert "71.0 C" in power.cool_down(50, 0.05)[0]["message"]
    threading.Timer(0.1, jetson.set_zone, (1, "GPU-therm", 49)).start()
    assert power.cool_down(50, 60) == []


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_telemetry_is_recorded_and_tegrastats_ended(jetson):
    jetson.install("tegrastats", 'echo $$ >"$STAND_IN_ROOT/pid"; exec {} "$@"'.format(STAND_INS / "tegrastats"))
    path = jetson.root / "telemetry.csv"
    with Telemetry(str(jetson.root)) as telemetry:
        wait_for(lambda: path.exists() and path.read_text().count("\n") > 2)
    header, first, *_ = csv.reader(path.read_text().splitlines())
    assert header[:6] == ["time_s", "ram_used_mb", "gpu_percent", "emc_percent", "power_mw", "temperature_c"]
    assert first[1:6] == ["6185", "63", "43", "12479", "53.968"]
    named = dict(zip(header, first))
    assert [named[name] for name in ("VDD_SOC_mw", "VIC_percent", "VIC_mhz", "NVDEC_mhz")] == ["2817", "36", "115", ""]
    assert telemetry.findings == []
    with pytest.raises(ProcessLookupError):
        os.kill(int((jetson.root / "pid").read_text()), 0)


def test_a_tegrastats_that_fails_is_a_warning(jetson):
    jetson.install("tegrastats", 'echo Unknown command; touch "$STAND_IN_ROOT/said"')
    with Telemetry(str(jetson.root)) as telemetry:
        wait_for((jetson.root / "said").exists)
    (warning,) = telemetry.findings
    assert (warning["code"], warning["severity"], warning["evidence"]) == ("no_telemetry", "warning", "Unknown command")


def test_throttling_is_flagged_but_a_running_fan_is_not(jetson):
    for number, (name, state) in enumerate((("pwm-fan", 3), ("hot-surface-alert", 1), ("cpufreq-cpu0", 0))):
        jetson.write("sys/class/thermal/cooling_device{}/type".format(number), name)
        jetson.write("sys/class/thermal/cooling_device{}/cur_state".format(number), state)
    jetson.write("sys/class/hwmon/hwmon3/oc3_event_cnt", 10)
    with Telemetry(str(jetson.root)) as calm:
        pass
    assert calm.findings == []
    jetson.write("sys/class/thermal/cooling_device2/cur_state", 2)
    with Telemetry(str(jetson.root)) as strained:
        jetson.write("sys/class/hwmon/hwmon3/oc3_event_cnt", 14)
    heat, current = strained.findings
    assert heat["message"].endswith(": cpufreq-cpu0.") and "4 times" in current["message"]


def test_power_is_averaged_over_time(tmp_path):
    path = tmp_path / "telemetry.csv"
    path.write_text("time_s,gpu_percent,power_mw,temperature_c\n1,,2000,50\n4,,6000,61.5\n5,,9\0\0")
    summary = summarise_telemetry(str(path))
    figures = ("mean_power_mw", "peak_power_mw", "energy_j", "peak_temperature_c", "mean_gpu_percent")
    assert [summary[name] for name in figures] == [5000, 6000, 20, 61.5, None]


def test_the_stand_in_for_tegrastats_buffers_on_a_pipe(jetson):
    with subprocess.Popen(["tegrastats", "--interval", "1"], stdout=subprocess.PIPE) as process:
        first = os.read(process.stdout.fileno(), 4096)
        process.kill()
    assert len(first) == 4096 and not first.endswith(b"\n")


def test_energy_follows_a_known_curve_and_leaves_out_the_profilers_own(jetson):
    def draw(watts, seconds):
        jetson.write("run/stand_in_power", watts * 1000)
        began = time.monotonic()
        time.sleep(seconds)
        return watts * (time.monotonic() - began)

    with Telemetry(str(jetson.root)) as telemetry:
        draw(30, 0.8)
        jetson.write("run/stand_in_power", 10000)
        time.sleep(0.3)
        start = time.monotonic()
        joules = draw(10, 3) + draw(15, 3)
        telemetry.window = start, time.monotonic()
        draw(30, 0.8)
    summary = summarise_telemetry(str(jetson.root / "telemetry.csv"))
    assert summary["energy_j"] == pytest.approx(joules, rel=0.05)
    assert summary["mean_power_mw"] == pytest.approx(12500, rel=0.05)
    assert (summary["peak_power_mw"], summary["covers"], telemetry.findings) == (15000, "capture", [])


def test_a_capture_between_two_samples_has_no_energy_and_says_so(jetson):
    with Telemetry(str(jetson.root)) as telemetry:
        telemetry.window = (time.monotonic(),) * 2
    assert codes(telemetry.findings) == ["no_telemetry"] and "between two samples" in telemetry.findings[0]["message"]
    assert summarise_telemetry(str(jetson.root / "telemetry.csv")) is None


def test_a_silent_tegrastats_is_a_warning_however_short_the_job(jetson, monkeypatch):
    monkeypatch.setattr(sys.modules[Telemetry.__module__], "_FIRST_SAMPLE_S", 0.2)
    jetson.install("tegrastats", "exec sleep 60")
    with Telemetry(str(jetson.root)) as telemetry:
        pass
    assert [(item["code"], item["severity"]) for item in telemetry.findings] == [("no_telemetry", "warning")]


def test_tegrastats_ends_with_a_runner_that_is_killed(jetson):
    jetson.install("tegrastats", 'echo $$ >"$STAND_IN_ROOT/pid"; exec {} "$@"'.format(STAND_INS / "tegrastats"))
    runner = os.fork()
    if not runner:
        try:
            # As the runner does. Under nohup, tegrastats would otherwise inherit an ignored SIGHUP.
            signal.signal(signal.SIGHUP, lambda *caught: None)
            with Telemetry(str(jetson.root)):
                wait_for((jetson.root / "telemetry.csv").exists)
                os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(runner, 0)[1] == 0
    wait_for(lambda: not is_alive(int((jetson.root / "pid").read_text())))


def test_an_engine_that_wakes_later_gets_its_columns(tmp_path):
    with (tmp_path / "t.csv").open("w") as stream:
        writer = TelemetryWriter(stream)
        for second, engine in enumerate(("", "NVENC 716", ""), 1):
            writer.write(second, parse_line("RAM 1/2MB {} POM_5V_IN 1000/1000".format(engine)))
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert [(row["time_s"], row["NVENC_mhz"]) for row in rows] == [("1", ""), ("2", "716"), ("3", "")]


def test_thors_gpu_clock_is_the_gpus(jetson):
    shown = "{} MinFreq=315000000 MaxFreq=1575000000 CurrentFreq=315000000"
    jetson.install("jetson_clocks", "echo {}; echo {}".format(shown.format("gpu-gpc-0"), shown.format("gpu-nvd-0")))
    for which in ("min", "max", "cur"):
        jetson.write("sys/class/devfreq/gpu-gpc-0/{}_freq".format(which), 315000000)
    assert sorted(power.conditions()["clocks"]) == ["gpu", "gpu-nvd-0"] and list(sensors.clocks()) == ["gpu"]


def test_the_modes_are_those_of_the_file_in_force(jetson):
    jetson.write("etc/nvpmodel/other.conf", (STAND_INS / "nvpmodel.conf").read_text().replace("MAXN_SUPER", "40W"))
    jetson.write("var/lib/nvpmodel/conf_file_path", jetson.root / "etc/nvpmodel/other.conf")
    assert power.check("40W", False) == [] and codes(power.check("MAXN_SUPER", False)) == ["power_mode_unknown"]


def test_a_restore_that_exits_0_and_changes_nothing_is_noticed(jetson):
    power.apply("", True, jetson.journal)
    jetson.install("jetson_clocks", '[ "$1" = --restore ] || exec {} "$@"'.format(STAND_INS / "jetson_clocks"))
    assert codes(power.restore(jetson.journal)) == ["power_not_restored"]
