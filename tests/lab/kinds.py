"""The kinds of virtual board."""

from dataclasses import dataclass, field

from .cache import NATIVE_ARCH


@dataclass(frozen=True)
class Kind:
    suite: str
    arch: str
    files: dict[str, str] = field(default_factory=dict)

    @property
    def emulated(self) -> bool:
        return self.arch != NATIVE_ARCH


_THOR = {
    "/etc/nv_tegra_release": (
        "# R38 (release), REVISION: 4.0, GCID: 0, BOARD: generic, EABI: aarch64, DATE: Thu Jan  1 00:00:00 UTC 1970\n"
        "# KERNEL_VARIANT: oot\n"
        "TARGET_USERSPACE_LIB_DIR=nvidia\n"
        "TARGET_USERSPACE_LIB_DIR_PATH=usr/lib/aarch64-linux-gnu/nvidia\n"
    ),
    "/sys/firmware/devicetree/base/model": "NVIDIA Jetson AGX Thor Developer Kit\0",
    "/sys/firmware/devicetree/base/compatible": "nvidia,p4071-0000+p3834-0008\0nvidia,p3834-0008\0nvidia,tegra264\0",
}

_XAVIER_NX = {
    "/etc/nv_tegra_release": (
        "# R32 (release), REVISION: 5.0, GCID: 0, BOARD: t186ref, EABI: aarch64, DATE: Thu Jan  1 00:00:00 UTC 1970\n"
    ),
    "/sys/firmware/devicetree/base/model": "NVIDIA Jetson Xavier NX Developer Kit\0",
    "/sys/firmware/devicetree/base/compatible": (
        "nvidia,p3449-0000+p3668-0001\0nvidia,p3509-0000+p3668-0001\0nvidia,tegra194\0"
    ),
}

KINDS = {
    "bullseye": Kind("bullseye", NATIVE_ARCH),
    "bookworm": Kind("bookworm", NATIVE_ARCH),
    "trixie": Kind("trixie", NATIVE_ARCH),
    "jetpack4": Kind("bullseye", "arm64", _XAVIER_NX),
    "jetpack7": Kind("trixie", "arm64", _THOR),
}
