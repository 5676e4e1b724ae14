# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the declaration of a summary's table says, and the SQL that several tables share."""

from typing import TYPE_CHECKING, Callable, NamedTuple, Optional, Tuple

if TYPE_CHECKING:
    from ..export import Export
    from ..open_ranges import CaptureEnd

# A query of events gives name, start, stop, process and lane: a stream of a GPU, or a thread.
_ON_GPU = (
    "start, end AS stop, (globalPid >> 24) & 0xFFFFFF AS process, 'GPU ' || deviceId || ' stream ' || streamId AS lane"
)
ON_THREAD = "(globalTid >> 24) & 0xFFFFFF AS process, 'thread ' || (globalTid & 0xFFFFFF) AS lane"


class Events(NamedTuple):
    # The export's table without which there are none.
    source: str
    query: str
    # Makes the temporary tables that the query reads.
    prepare: Optional[Callable[["Export", "CaptureEnd"], None]] = None


class TimingTable(NamedTuple):
    """A row for each name, with the statistics of its events' durations."""

    # The key in summary.json and in a gate.
    name: str
    title: str
    # What one event is called, and the word before a row's name in a figure's label.
    event: str
    label: str
    events: Tuple[Events, ...]
    # The word of a job's `expect` that a row here satisfies.
    satisfies: str = ""


class MetricTable(NamedTuple):
    """A row for each sampled metric of a device. A row satisfies `expect: NAME`."""

    name: str
    device: str
    # The export's table, and the samples' source among the generic events of older exports.
    source: str
    generic_source: str

    @property
    def title(self) -> str:
        return self.device + " metrics"


def gpu_work(kind: str, name: str) -> Events:
    source = "CUPTI_ACTIVITY_KIND_" + kind
    return Events(source, "SELECT {} AS name, {} FROM {}".format(name, _ON_GPU, source))


def calls(source: str, name: str, condition: str = "1") -> Events:
    query = "SELECT {} AS name, start, end AS stop, {} FROM {} JOIN StringIds ON StringIds.id = nameId WHERE {}"
    return Events(source, query.format(name, ON_THREAD, source, condition))
