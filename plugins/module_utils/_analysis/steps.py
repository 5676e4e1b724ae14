# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every step that analyses an export, after its timing tables are read. Each may use those before it."""

from .copies import analyse_copies
from .functions import analyse_functions
from .gpu import analyse_gpu
from .kernel_metrics import sample_kernels
from .processes import list_processes
from .ranges import analyse_ranges
from .steady import find_steady_part

STEPS = (
    find_steady_part,
    sample_kernels,
    analyse_ranges,
    analyse_gpu,
    analyse_copies,
    analyse_functions,
    list_processes,
)
