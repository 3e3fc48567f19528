"""The commands of a maintenance window."""

import gc
import shlex
import sys
from typing import Any

import click

import snapval
from snapval.cli import options
from snapval.cli.outputs import Outputs
from snapval.cli.running import collect, exit_with_verdict
from snapval.garbage import without_collecting


@click.command()
@options.outputs
def demo(**given: Any) -> None:
    """Judge a recorded window; needs no devices."""
    outputs = Outputs(given)
    result = collect(snapval.demo, given)
    outputs.write(result, html_by_default=True)
    outputs.say(
        f"This was a recording, and nothing was stored. A real window like it exits {result.verdict.exit_code}."
    )


@click.command()
@click.argument("change", required=False)
@options.expect('What the work will do, such as "restart spine1". May be repeated.')
@click.option("--plan", metavar="FILE", help="Statements, one a line. They come before those of --expect.")
@click.option("--title", metavar="TEXT", help="What the change is, for the report.")
@click.option("--dry-run", is_flag=True, help="Collect and explain the plan, but store nothing.")
@click.option("--resume", is_flag=True, help="Keep the baseline if CHANGE already has one.")
@click.option("--retry", is_flag=True, help="Before the work: fill the gaps of the baseline.")
@click.option("--replace", is_flag=True, help="Discard the baseline and results that CHANGE already has.")
@options.measuring
@options.fabric_now
def pre(**given: Any) -> None:
    """Before the work: store the baseline, and show how the plan was understood.

    With --html or another format, writes the plan report: the plan, its predicted impact and what is already broken.

    Exits 0 if the baseline is complete, and 4 if it is stored with gaps.
    """
    outputs = Outputs(given)
    result = collect(snapval.pre, given)
    outputs.write(result)
    db = ["--db", given["db"]] if given["db"] else []
    if given["dry_run"]:
        outputs.say("Dry run: nothing was stored.")
    else:
        if any(finding.devices for finding in result.of_class(snapval.FindingClass.UNVERIFIED)):
            retry = shlex.join(["snapval", "pre", result.change, "--retry", *db])
            remedy = "run this again with --replace" if given["bandwidth"] else f"run: {retry}"
            outputs.say(f"To fill the gaps before the work, fix their cause and {remedy}")
        if result.statements and not outputs.wanted:
            board = ["snapval", "report", result.before.snapshot, *db, "--html", f"{result.change}-plan.html"]
            outputs.say(f"For a plan report to approve, run: {shlex.join(board)}")
        again = [*(["--attach", "PATH"] if given["attach"] else []), *(["--bandwidth"] if given["bandwidth"] else [])]
        post_command = shlex.join(["snapval", "post", result.change, *db, *again])
        outputs.say(f"The baseline is stored. After the work, run: {post_command}")
    sys.exit(result.verdict.exit_code)


@click.command()
@click.argument("change", required=False)
@options.expect("A statement for this run only. Reports mark it as late.")
@click.option("--done", metavar="DEVICES", help="Judge one step of a rolling change: the work on these devices.")
@click.option("--wait", type=options.Duration(), default="0", help="Wait up to this long for the fabric to settle.")
@click.option(
    "--settle", type=options.Duration(), default="10s", show_default=True, help="How long it must stay as planned."
)
@click.option("--rollback", is_flag=True, help="Ask whether everything is as it was at the baseline.")
@options.fail_on
@click.option("-i", "--inventory", metavar="PATH", help="Reach the devices as this file says, not as at pre.")
@options.measuring
@options.checks
@options.collecting
@options.outputs
@options.database
def post(**given: Any) -> None:
    """After the work: judge the fabric against the baseline.

    Writes CHANGE.html unless another output is asked for. May be run again and again.
    """
    exit_with_verdict(Outputs(given), collect(snapval.post, given), html_by_default=True)


@click.command()
@click.argument("change", required=False)
@options.outputs
@options.database
def report(**given: Any) -> None:
    """Show a stored result again.

    CHANGE is the newest by default. CHANGE@2 is its second post, and CHANGE@pre the result of pre.
    """
    exit_with_verdict(Outputs(given), snapval.report(**given))


@click.command()
@click.argument("change")
@click.argument("finding", metavar="FINDING_ID")
@click.option("--reason", required=True, metavar="TEXT", help="Why it is acceptable. Every report shows it.")
@click.option("--by", metavar="NAME", help="Who accepts it.  [default: $SNAPVAL_USER, or the login name]")
@options.database
def accept(**given: Any) -> None:
    """Waive a finding, as it is now. If it gets worse, the waiver lapses."""
    from snapval.reports.text import plain

    result = snapval.accept(**given)
    title = next(each.title for each in result.findings if each.id == given["finding"].lower())
    click.echo(f"Accepted: {plain(title)}")
    click.echo(f"The verdict of {result.change} is now {result.verdict}. `snapval report` writes its report again.")


@click.command()
@click.argument("before", metavar="SNAPSHOT")
@click.argument("after", metavar="SNAPSHOT")
@options.expect("A statement to judge the difference by. The plans of the changes do not apply.")
@options.fail_on
@options.outputs
@options.database
def diff(**given: Any) -> None:
    """Judge any two snapshots: CHG1@pre, CHG1@post, CHG1@2."""
    outputs = Outputs(given)
    with without_collecting():
        result = snapval.diff(**given)
        gc.freeze()  # The process ends before the memory is needed again.
    exit_with_verdict(outputs, result)
