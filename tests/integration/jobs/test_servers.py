"""Windows of a server: as a command, as a service and on a timer. tests/soak has every build and every fault."""

from tests.support.servers import assert_own_requests, free_port, server_job

from .helpers import all_outcomes, fire, outcome, profile, schedule
from .servers import UPLOAD, Service, check_command_and_service, check_fault


def test_a_command_and_a_service(user, board):
    check_command_and_service(user, Service(board))


def test_a_runner_that_is_killed_in_a_window_leaves_the_service_as_it_was(user, board):
    check_fault(user, Service(board), "killed runner")


def test_a_timer_takes_windows(user, board):
    schedule(user, server_job(free_port(), schedule="2099-01-01", **UPLOAD))
    fire(board)
    user.play("collect")
    assert_own_requests(all_outcomes(user))


def test_a_job_with_no_profiler_needs_no_setup(new_board, project):
    service = Service(new_board("bookworm", "bare"))
    project.inventory(service.board)
    profile(project, service.job(tool="none", repeat=1, figures={"qps": {"file": "result.json"}}))
    assert outcome(project, "unit", "bare").summary["figures"]["qps"] > 0
    assert (
        outcome(project, "unit", "bare").codes("warning") == [] and not (service.board.rootfs / "opt/nsight").exists()
    )
    service.assert_as_it_was()
