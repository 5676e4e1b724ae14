"""The length and the energy of a tegrastats log, whose times are whole seconds."""

from datetime import datetime, timedelta

import pytest

SAMPLE = "RAM 100/7000MB (lfb 1x4MB) CPU [1%@729] GR3D_FREQ 0% cpu@40C VDD_IN 5000mW/5000mW\n"
DAY = 86400


def log(*seconds):
    start = datetime(2025, 1, 1, 10)
    return "".join(f"{start + timedelta(seconds=second):%m-%d-%Y %H:%M:%S} {SAMPLE}" for second in seconds)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-8"])
def test_a_log_that_powershell_saved(inspect, encoding):
    inspection = inspect(("\ufeff" + log(0)).replace("\n", "\r\n").encode(encoding))
    assert "1 sample, mean power 5.00 W" in inspection.told and inspection.codes == []


@pytest.mark.parametrize(
    ("seconds", "length", "gaps"),
    [
        ([0, 1, DAY, DAY + 1], 4, 1),
        ([0, 1, 2, 30, 31, 32, 90], 7, 2),
        ([DAY, DAY + 1, 0, 1, 2], 5, 1),
        ([0, 1, 2, 100, 105, 110], 18, 1),
        ([tenth / 10 for tenth in (*range(101), *range(600, 701))], 20.2, 1),
        ([0, 1, 2, 4, 5], 6.25, 0),
        ([0, 60, 120], 180, 0),
        ([0, DAY], None, 1),
        ([0, 0.1, 0.2, 100, 100.1], None, 1),
    ],
)
def test_gaps_do_not_count_as_time(inspect, seconds, length, gaps):
    inspection = inspect(log(*seconds))
    telemetry = inspection.summary.telemetry
    assert (telemetry["samples"], telemetry["mean_power_mw"]) == (len(seconds), 5000)
    assert (telemetry["duration_s"], telemetry["energy_j"]) == pytest.approx((length, length and 5 * length))
    assert inspection.codes == ["telemetry_gaps"] * bool(gaps) and (f"has {gaps} gap" in inspection.told) == bool(gaps)


def test_a_log_without_times_has_no_length(inspect):
    inspection = inspect("notes\n" * 50 + SAMPLE * 3)
    assert inspection.summary.telemetry["energy_j"] is None and inspection.codes == []
    assert "3 samples" in inspection.told and "length and energy are unknown" in inspection.told


def test_lines_that_are_no_samples_are_counted(inspect):
    assert inspect(SAMPLE[20:] + log(0, 1)).codes == ["figures_incomplete"]
    assert inspect(SAMPLE[20:]).codes == ["figures_incomplete", "no_figures"]


@pytest.mark.parametrize(("first", "count", "codes"), [(9, 22, []), (3, 35, []), (0, 20, ["figures_ambiguous"])])
def test_a_short_log_with_ten_samples_a_second(inspect, first, count, codes):
    inspection = inspect(log(*(tenth / 10 for tenth in range(first, first + count))))
    assert (inspection.summary.telemetry["energy_j"], inspection.codes) == (pytest.approx(count / 2), codes)


def test_summed_rails_are_whole_however_the_lines_were_broken(inspect):
    rails = "VDD_GPU_SOC 20000mW/20000mW VDD_CPU_CV 4000mW/4000mW VIN_SYS_5V0 6000mW/6000mW"
    whole = log(*range(4)).replace("VDD_IN 5000mW/5000mW", rails)
    for text in (whole.replace(" VDD_CPU", "\nVDD_CPU"), whole.replace("CV ", "CV\n"), whole.replace("\n", " ")):
        assert (inspect(text).summary.telemetry["energy_j"], inspect(text).codes) == (120, [])
    cut = inspect(whole.rpartition(" VDD_CPU")[0])
    assert (cut.summary.telemetry["mean_power_mw"], cut.codes) == (30000, ["figures_incomplete"])
