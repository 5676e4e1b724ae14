"""Folders that hold a board's detection files, with the contents that real boards are known to have."""

ORIN = "nvidia,p3768-0000+p3767-0005-super\0nvidia,p3767-0005\0nvidia,tegra234\0"
THOR = "nvidia,p4071-0000+p3834-0008\0nvidia,p3834-0008\0nvidia,tegra264\0"
XAVIER = "nvidia,galen\0nvidia,jetson-xavier\0nvidia,p2822-0000+p2888-0001\0nvidia,tegra194\0"
NANO = "nvidia,p3449-0000-b00+p3448-0000-b00\0nvidia,jetson-nano\0nvidia,tegra210\0"

COMPATIBLE = "/proc/device-tree/compatible"
MODEL = "/proc/device-tree/model"
L4T = "/etc/nv_tegra_release"
DRIVER = "/proc/driver/nvidia/version"


def jetson(release, compatible):
    major, _, revision = release.partition(".")
    line = "# R{} (release), REVISION: {}, GCID: 1, BOARD: generic, EABI: aarch64, DATE: Thu Sep 18 22:54:44 UTC 2025\n"
    return {L4T: line.format(major, revision), COMPATIBLE: compatible}


def drive_thor(release="7.0.5.0"):
    return {
        "/etc/nvidia/version-ubuntu-rootfs.txt": release + "-43328940\n",
        MODEL: "p3960-0010\0",
        COMPATIBLE: "nvidia,p3960\0nvidia,tegra264\0",
    }


def driver(version, arch="aarch64"):
    line = "NVRM version: NVIDIA UNIX Open Kernel Module for {}  {}  Release Build  Tue Jan  7 17:35:12 PST 2025\n"
    return {DRIVER: line.format(arch, version) + "GCC version:  collect2: error: ld returned 1 exit status\n"}


def image(folder, *file_sets):
    """Write {path: text or bytes} under the folder, and return its path. Text that starts with #! is executable."""
    folder.mkdir(parents=True, exist_ok=True)
    for files in file_sets:
        for name, content in files.items():
            path = folder / name.lstrip("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, bytes) else content.encode()
            path.write_bytes(data)
            path.chmod(0o755 if data.startswith(b"#!") else 0o644)
    return str(folder)


def garble(content, chance):
    """One kind of damage, chosen by the seeded generator."""
    cut = chance.randrange(len(content) + 1)
    altered = bytearray(content)
    for _ in range(chance.randint(1, 12) if content else 0):
        altered[chance.randrange(len(content))] = chance.choice((0, 0xFF, 0x7F, chance.randrange(256)))
    return chance.choice((content[:cut], bytes(altered), bytes(altered), content[:cut] + b"9" * 5000 + content[cut:]))
