# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Findings about runs, baselines and comparisons."""

from .code import Code

CODES = {
    "regression": Code(
        "A gated figure got worse by more than its limit, and by more than the noise between repeats.",
        "The table What changed, in report.html, ranks the causes. If the change is intended, run "
        "boardlab.nsight.accept with an nsight_reason.",
    ),
    "over_budget": Code(
        "A gated figure is above its max or below its min.",
        "Open the run's report.html to see where the time goes, or change the budget in the job's gate.",
    ),
    "change_point": Code(
        "Over the runs of a board and job, a figure stepped to a new level or drifted away.",
        "Look at what changed in the run where it began. If the change is intended, run boardlab.nsight.accept.",
        "warning",
    ),
    "inconclusive": Code(
        "A gated figure got worse by more than its limit, but the repeats differ too much among themselves to tell.",
        "Raise the job's repeat, set lock_clocks: true, and keep other work off the board.",
        "warning",
    ),
    "noise_unknown": Code(
        "Both sides have a single repeat, so the limit alone decided.",
        "Give the job repeat: 3, or compare with nsight_baseline: last:7.",
        "warning",
    ),
    "result_missing": Code(
        "The baseline has a result for a board and job, and the run that is judged has none.",
        "Profile or collect it. If it was left out on purpose, give compare the same --limit and nsight_only. "
        "If it is gone for good, run boardlab.nsight.accept.",
    ),
    "run_unfinished": Code(
        "A run lacks repeats that were ordered, or the newest run cannot be read.",
        "Run boardlab.nsight.collect to fetch what the boards still have, or profile again.",
    ),
    "experiment_skipped": Code(
        "A run that is newer than the one judged is an experiment.",
        "To judge it, name it in nsight_candidate.",
        "warning",
    ),
    "repeats_set_aside": Code(
        "A run holds repeats of a job that did not measure one thing, such as two commits or two firings of a timer.",
        "Nothing is needed, and nothing was deleted. Plays that each have their own nsight_run_id are each judged.",
        "warning",
    ),
    "figure_impossible": Code(
        "A gated time is negative, or longer than its capture.",
        "Profile again. If a timer made it, run boardlab.nsight.schedule, which brings the timer up to date.",
    ),
    "figure_skipped": Code(
        "A result holds a figure in a form that cannot be compared, so that figure was not judged.",
        "Accept a newer run if the baseline is an accepted one. Where another analysis made the figure, put its "
        "profiler on the controller's PATH, so that the report is analysed again.",
        "warning",
    ),
    "reason_needed": Code("A run that has regressed was to be accepted without a reason.", "Give nsight_reason."),
    "run_too_old": Code(
        "The run to judge is older than nsight_max_age, so nothing has been measured lately.",
        "Find out why no newer results came: run boardlab.nsight.collect or boardlab.nsight.doctor.",
    ),
    "result_failed": Code(
        "A failed result can be neither judged nor accepted.", "Follow the remedies in the run's report.html."
    ),
    "conditions_differ": Code(
        "A result and its baseline were taken under different conditions, such as the power mode or the profiler.",
        "Profile again under the baseline's conditions, accept this run as the new baseline, "
        "or set nsight_incomparable: warn.",
    ),
    "gate_unmatched": Code(
        "A gate names something that a result or its baseline does not hold.",
        "Take the name from summary.json or report.html, and check that the job traces it.",
    ),
    "no_baseline": Code(
        "A board and job have no good result in the baseline.",
        "A new job has one after its next run, or after boardlab.nsight.accept.",
        "warning",
    ),
    "nothing_compared": Code("No result had a baseline.", "Profile again, or name another nsight_baseline."),
    "run_not_found": Code(
        "The results folder does not hold the run that was asked for.",
        "Check nsight_results_dir; its index.html lists the runs.",
    ),
    "foreign_folder": Code(
        "A folder among the results is not a run, and was left out.", "Move it out of nsight_results_dir.", "warning"
    ),
}
