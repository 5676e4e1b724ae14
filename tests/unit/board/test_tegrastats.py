import random

import pytest

from ansible_collections.boardlab.nsight.plugins.module_utils._board.tegrastats import parse_line, parse_log

NANO = (
    "RAM 1901/3956MB (lfb 183x4MB) SWAP 4/1978MB (cached 0MB) IRAM 0/252kB(lfb 252kB) CPU [8%@102,6%@102,off,off] "
    "EMC_FREQ 2% GR3D_FREQ 5%@76 APE 25 PLL@38.5C CPU@41.5C PMIC@100C GPU@41.5C AO@48C thermal@41.75C "
    "POM_5V_IN 1154/1544 POM_5V_GPU 0/43 POM_5V_CPU 119/205"
)
TX2 = (
    "RAM 1873/3830MB (lfb 144x4MB) CPU [8%@2016,26%@2034] EMC_FREQ 0%@1600 GR3D_FREQ 0%@114 APE 150 MTS fg 0% bg 1% "
    "PLL@39C PMIC@50C GPU@37C VDD_SYS_GPU 77/77 VDD_SYS_SOC 539/539 VDD_IN 2930/3405 VDD_SYS_CPU 539/937"
)
XAVIER = (
    "RAM 408/15823MB (lfb 3702x4MB) SWAP 0/7911MB (cached 0MB) CPU [0%@2265,0%@2265] EMC_FREQ 0%@2133 "
    "GR3D_FREQ 0%@1377 APE 150 MTS fg 0% bg 0% AO@26.5C GPU@28C Tdiode@31.25C PMIC@100C CPU@28C "
    "GPU 1155/1155 CPU 385/385 SOC 2502/2502 CV 0/0 VDDRQ 192/192 SYS5V 2692/2692"
)
AGX_ORIN = (
    "04-24-2023 00:01:24 RAM 1282/62795MB (lfb 15152x4MB) CPU [0%@729,0%@729] EMC_FREQ 0%@2133 GR3D_FREQ 3%@0 "
    "GR3D2_FREQ 9%@0 VIC_FREQ 729 APE 174 CV0@-256C CPU@42.593C GPU@-256C tj@42.593C VDD_GPU_SOC 2399mW/2399mW "
    "VDD_CPU_CV 400mW/400mW VIN_SYS_5V0 4032mW/4032mW NC 0mW/0mW VDDQ_VDD2_1V8AO 301mW/301mW NC 0mW/0mW"
)
ORIN_WITHOUT_EMC = (
    "05-13-2026 12:04:03 RAM 877/7620MB (lfb 14x4MB) CPU [0%@729] GR3D_FREQ 0% cpu@39.156C tj@39.875C "
    "VDD_IN 4321mW/4321mW VDD_SOC 1373mW/1373mW"
)
THOR = (
    "04-21-2026 15:50:52 RAM 105265/125772MB (lfb 34x4MB) CPU [0%@972,8%@972] EMC_FREQ 0%@2750 "
    "GR3D_FREQ @[314,314,314] NVENC0_FREQ @314 VIC off APE 300 cpu@37.343C gpu@38.875C VDD_GPU 1962mW/1962mW "
    "VDD_CPU_SOC_MSS 5887mW/5887mW VIN_SYS_5V0 5635mW/5635mW VIN 19780mW/19780mW"
)
ORIN_ON_39 = (
    "09-19-2026 13:33:03 RAM 2845/7486MB (lfb 33x4MB) CPU [1%@729] EMC_FREQ 3%@665 GR3D_FREQ 12%@[1300,1300] "
    "NVDEC0 off cpu@45.375C/45.812C gpu@46.562C/46.843C VDD_IN 3462mW/3522mW/3582mW VDD_SOC 1127mW/1127mW/1127mW"
)
FIELDS = ("ram_used_mb", "gpu_percent", "gpu_mhz", "emc_percent", "temperature_c", "total_power_mw")
GENERATIONS = {
    "nano": (NANO, (1901, 5, 76, 2, 48, 1154)),
    "tx2": (TX2, (1873, 0, 114, 0, 39, 2930)),
    "xavier": (XAVIER, (408, 0, 1377, 0, 31.25, 1155 + 385 + 2502 + 192 + 2692)),
    "agx orin": (AGX_ORIN, (1282, 3, 0, 0, 42.593, 2399 + 400 + 4032)),
    "orin without emc": (ORIN_WITHOUT_EMC, (877, 0, None, None, 39.875, 4321)),
    "thor": (THOR, (105265, None, 314, 0, 38.875, 19780)),
    "orin on 39": (ORIN_ON_39, (2845, 12, 1300, 3, 46.562, 3462)),
}


@pytest.mark.parametrize("generation", sorted(GENERATIONS))
def test_every_generation_is_read(generation):
    line, expected = GENERATIONS[generation]
    assert tuple(parse_line(line)[field] for field in FIELDS) == expected


def test_rails_and_sensors_of_one_name_stay_apart():
    sample = parse_line(XAVIER)
    assert sample["power_mw"] == {"GPU": 1155, "CPU": 385, "SOC": 2502, "CV": 0, "VDDRQ": 192, "SYS5V": 2692}
    assert sample["temperatures_c"]["GPU"] == 28


def test_what_is_off_is_not_a_figure():
    assert parse_line(AGX_ORIN)["temperatures_c"] == {"CPU": 42.593, "tj": 42.593}
    assert "NC" not in parse_line(AGX_ORIN)["power_mw"]
    nano = parse_line(NANO)
    assert nano["cpus"] == [{"percent": 8, "mhz": 102}, {"percent": 6, "mhz": 102}, None, None]
    assert (nano["cpu_percent"], nano["swap_used_mb"], nano["time"]) == (7, 4, None)


def test_absent_is_null():
    sample = parse_line("RAM 1/2MB")
    assert set(sample) == set(parse_line(THOR))
    assert {key for key, value in sample.items() if value is not None} == {"ram_used_mb", "ram_total_mb"}


def test_other_lines_are_skipped():
    samples = parse_log("$ sudo tegrastats\r\n" + THOR + "\r\n\r\n^C")
    assert [sample["time"] for sample in samples] == ["2026-04-21T15:50:52"]


def test_a_cut_or_garbled_line_never_raises():
    chance = random.Random(5)
    for line, (ram_used, *_) in GENERATIONS.values():
        assert {sample and sample["ram_used_mb"] for sample in (parse_line(line[:n]) for n in range(len(line)))} == {
            None,
            ram_used,
        }
        for _ in range(100):
            garbled = "".join(chance.choice("@/[]%-. 9C") if chance.random() < 0.05 else letter for letter in line)
            assert len(parse_log(garbled)) <= 1


def test_a_recorded_log(samples):
    text = (samples / "tegrastats/orin-nano-l4t36.log").read_text()
    parsed = parse_log(text)
    assert len(parsed) == 661
    printed = [int(line.split("VDD_IN ")[1].split("mW")[0]) for line in text.splitlines()]
    assert [sample["total_power_mw"] for sample in parsed] == printed
    assert all(sample[field] is not None for sample in parsed for field in FIELDS)


@pytest.mark.parametrize(
    ("printed", "name", "figures"),
    [
        ("NVENC 79%@166", "NVENC", {"percent": 79, "mhz": 166}),
        ("VIC_FREQ 729", "VIC", {"percent": None, "mhz": 729}),
        ("NVDEC0_FREQ @314", "NVDEC0", {"percent": None, "mhz": 314}),
        ("OFA_FREQ @[408]", "OFA", {"percent": None, "mhz": 408}),
        ("NVDLA1 9%", "NVDLA1", {"percent": 9, "mhz": None}),
        ("PVA0_FREQ [4%,0%]@115", "PVA0", {"percent": 4, "mhz": 115}),
        ("NVDLA0 OFF", "NVDLA0", None),
    ],
)
def test_each_engine_is_read(printed, name, figures):
    sample = parse_line("RAM 1/2MB GR3D_FREQ 0% {} cpu@40C VDD_IN 5/5".format(printed))
    assert (sample["engines"], sample["power_mw"]) == ({name: figures}, {"VDD_IN": 5})
