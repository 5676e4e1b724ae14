# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Nsight Deep Learning Designer's profiler on disk: target/linux-*/ndld-prof."""

from typing import List

from ..._board import releases
from ..._records.board import BoardFacts
from ..layout import Layout, Part


class NdldLayout(Layout):
    tool = "ndld"
    command_name = "ndld-prof"
    capabilities = ("dl_tensorrt", "dl_onnxruntime")
    libraries = (
        Part("libonnxruntime.so*", ("dl_onnxruntime",)),
        Part("libonnxruntime_providers_shared.so", ("dl_onnxruntime",)),
        Part("libonnxruntime_providers_cuda.so", ("dl_onnxruntime",)),
        Part("libnvinfer.so*", ("dl_tensorrt",)),
        Part("libnvonnxparser.so*", ("dl_tensorrt",)),
    )
    usual_folders = ("/opt/nvidia/nsight_dl*", "/opt/nvidia/nsight-dl*")
    tells_version = False

    def target_dirs(self, board: BoardFacts) -> List[str]:
        """Only the Tegra name has been seen."""
        return ["linux-v4l_l4t-dl-t210-a64"] if board["ncu_target_dir"] == releases.NCU_TEGRA else []
