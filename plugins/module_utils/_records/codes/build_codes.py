# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Findings about getting and installing builds."""

from .code import Code

CODES = {
    "checksum_mismatch": Code(
        "A file is not the one that its checksum names.",
        "Check the source. If the new file is the one you want, correct the checksum or run with nsight_lock=update.",
    ),
    "not_installed": Code("The collection has not installed this tool on the board.", "Run boardlab.nsight.setup."),
    "no_build": Code(
        "No source offers a build that fits the board and the variables.",
        "Set nsight_TOOL_source to a package for this board, or loosen nsight_TOOL_version.",
    ),
    "tool_skipped": Code(
        "A tool that setup installs by default is of no use on this board, or the given sources lack it.",
        "Name the tools you want in nsight_tools, or give this one a source.",
        "warning",
    ),
    "download_failed": Code(
        "The controller could not download a file.",
        "Check the address and the proxy (https_proxy), set nsight_mirrors, or give a local file as the source.",
    ),
    "bad_signature": Code(
        "A repository's index is not signed by a key of its keyring.",
        "Give the repository's current key as keyring. If it is the right key, do not trust this mirror.",
    ),
    "unverified_source": Code(
        "A download has neither a checksum nor a signed index.",
        "Set nsight_TOOL_sha256, or give the repository's keyring.",
    ),
    "bad_archive": Code(
        "A package is damaged, of an unknown kind, too large, or would write outside its folder.",
        "Get the package again from its maker.",
    ),
    "not_cached": Code(
        "nsight_offline is set and the cache lacks a build.",
        "Run setup once with a network, or copy in the nsight_cache_dir of a machine that did.",
    ),
    "controller_library_missing": Code(
        "A source needs a Python library that the controller lacks.",
        "Install the collection's requirements.txt with the Python that runs Ansible.",
    ),
    "lock_outdated": Code(
        "The lock file has no entry for a board, or one made for another release or other variables.",
        "Run setup with nsight_lock=update, and commit the lock file.",
    ),
    "install_damaged": Code(
        "Files of an installed build were changed or deleted.",
        "Run boardlab.nsight.setup, which repairs it.",
        "warning",
    ),
    "unproved": Code(
        "A build was installed into an image, where it could be read but not run.",
        "Run boardlab.nsight.setup on the board. It uploads nothing, and runs the smoke profile.",
        "warning",
    ),
    "link_blocked": Code(
        "A command could not be put into the link folder.",
        'Set nsight_link_dir to a folder that can be written, or to "" for no links.',
    ),
    "setting_unavailable": Code(
        "An opt-in change to the system cannot be made on this board.", "Profile with --become instead.", "warning"
    ),
    "reboot_needed": Code(
        "A change to the GPU driver's options takes effect when the driver is next loaded.",
        "Reboot the board when it suits you.",
        "warning",
    ),
    "apt_failed": Code(
        "The board's apt could not install or remove a system library.", "Repair apt on the board, then run again."
    ),
    "viewer_needed": Code(
        "The workstation has no Nsight GUI that opens the fleet's reports.",
        "Install the named version, or a newer one, from https://developer.nvidia.com/tools-overview.",
        "warning",
    ),
}
