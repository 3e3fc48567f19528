"""The summary on the terminal: one screen, in the order of the HTML report."""

import shlex
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, TextIO

from rich.console import Console
from rich.text import Text

from snapval.reports import headline, offers, throughput, wording
from snapval.reports.excerpt import most_pressing_first
from snapval.reports.text import encodable, plain
from snapval.result import Finding, FindingClass, Result, Verdict, fails
from snapval.words import count

PIPED_HEIGHT = 60
LINES_LEFT_FREE = 3  # for the report's path and the prompt
LONGEST_LIST = 20
MOST_FIGURES = 8

_STYLES: dict[wording.Tone, str] = {
    "bad": "bold red",
    "unknown": "bold yellow",
    "excused": "yellow",
    "planned": "green",
    "good": "bold green",
    "quiet": "",
}


class _Line(NamedTuple):
    """Text, and what stands to its left. If the text wraps, it keeps clear of that margin."""

    margin: Text
    text: Text
    aside: bool = False


_BLANK = _Line(Text(), Text())


class Given(NamedTuple):
    """Options of this run that a printed command needs too."""

    database: Sequence[str] = ()
    reading: Sequence[str] = ()
    """Those that say how the fabric is read."""


def print_result(result: Result, file: TextIO, given: Given = Given()) -> None:  # noqa: B008 (it is a tuple)
    console = Console(file=file, soft_wrap=True)
    height = console.height - LINES_LEFT_FREE if file.isatty() else PIPED_HEIGHT
    if result.command == "pre":
        height += len(result.statements)  # which are never cut, and must not crowd out the rest
    for screen in _ever_shorter(result, console, given):
        if len(screen) <= height:
            break
    for row in screen:
        row.plain = encodable(row.plain, console.encoding)
        console.print(row)


def _ever_shorter(result: Result, console: Console, given: Given) -> Iterator[list[Text]]:
    """Ways to print the summary. Asides go first, then blank lines, and only then is a list cut."""
    for most in range(LONGEST_LIST, 0, -1):
        lines = list(_lines(result, most, given))
        brief = [line for line in lines if not line.aside]
        for choice in (lines, brief, [line for line in brief if line is not _BLANK]):
            yield [row for line in choice for row in _wrapped(line, console)]


def _wrapped(line: _Line, console: Console) -> Iterator[Text]:
    """Lines are folded only for a person: in a pipe a title stays whole, for grep."""
    room = console.width - line.margin.cell_len
    rows = line.text.wrap(console, room) if console.file.isatty() and room >= 20 else [line.text]
    for number, text in enumerate(rows):
        row = Text.assemble(" " * line.margin.cell_len if number else line.margin, text)
        row.rstrip()
        yield row


def _line(text: str, style: str = "", *, margin: str | Text = "") -> _Line:
    return _Line(Text.assemble(margin), Text(plain(text), style))


def _lines(result: Result, most: int, given: Given) -> Iterator[_Line]:
    """The whole summary, with no list longer than `most`."""
    yield from _answer(result)
    for section in (_plan, _predictions, _findings, _excused, _throughput, _remarks, partial(_closing, given=given)):
        if lines := list(section(result, most)):
            yield _BLANK
            yield from lines


def _answer(result: Result) -> Iterator[_Line]:
    yield _line("  ".join(filter(None, [headline.name(result), result.title])), "bold")
    yield _line(f"{wording.kind(result)}, {wording.who_and_when(result.after or result.before)}", "dim")
    yield _BLANK
    style = _STYLES[wording.VERDICT_TONES[result.verdict]]
    badge = Text.assemble((headline.word(result).upper(), style), "  ")
    yield _line(headline.summary(result), "bold", margin=badge)
    rest = filter(None, [headline.as_planned(result), f"{wording.coverage(result)}."])
    yield _line(" ".join(rest), margin=" " * len(badge))


def _plan(result: Result, most: int) -> Iterator[_Line]:
    if not result.statements:
        return
    yield _line("Plan", "bold")
    if result.command == "pre":
        # Never cut: this is the last chance to catch a statement that was misunderstood.
        yield from (_line(wording.read_back(statement), margin="  ") for statement in result.statements)
        return
    statements = list(result.statements)
    if len(statements) > most:
        statements.sort(key=lambda statement: statement.outcome not in ("missing", "unverified"))
    width = max(len(wording.OUTCOMES[statement.outcome][0]) for statement in statements[:most])
    for statement in statements[:most]:
        label, tone = wording.OUTCOMES[statement.outcome]
        margin = Text.assemble("  ", (label.lower().ljust(width), _STYLES[tone]), "  ")
        yield _line(wording.read_back(statement) + (" (stated late)" if statement.late else ""), margin=margin)
    yield from _hidden(len(statements) - most)


def _predictions(result: Result, most: int) -> Iterator[_Line]:
    for prediction in result.predictions:
        yield _line(prediction.title, "bold")
        yield from (_line(sentence, margin="  ") for sentence in prediction.summary[:most])
        yield from _hidden(len(prediction.summary) - most)


def _findings(result: Result, most: int) -> Iterator[_Line]:
    for class_ in wording.leading_classes(result):
        if findings := most_pressing_first(result, class_):
            yield _line(f"{wording.class_name(result, class_)} ({len(findings):,})", "bold")
            for finding in findings[:most]:
                yield from _finding(result, finding, is_worst=finding is findings[0])
            yield from _hidden(len(findings) - most)


def _finding(result: Result, finding: Finding, *, is_worst: bool) -> Iterator[_Line]:
    margin = Text.assemble("  ", (plain(finding.id), "dim"), "  ")
    if wording.harm(result, finding):
        margin.append(f"{finding.severity:<10}", _STYLES[wording.tone(result, finding)])
    yield _line(finding.title, margin=margin)
    if consequences := wording.consequences(result, finding):
        yield _line(consequences, "dim", margin=" " * len(margin))._replace(aside=not (is_worst or finding.advice))
    if offer := offers.offer(finding):
        yield _line(f"If it was meant, the plan lacks: {offer}", margin=" " * len(margin))


def _excused(result: Result, most: int) -> Iterator[_Line]:
    if result.excused:
        yield _line(f"Excused ({len(result.excused):,})", "bold")
        for each in result.excused[:most]:
            yield _line(each.title, margin=Text.assemble("  ", (f"{each.severity:<10}", _STYLES["excused"])))
        yield from _hidden(len(result.excused) - most)


def _throughput(result: Result, most: int) -> Iterator[_Line]:
    if figures := result.throughput[: min(most, MOST_FIGURES)]:
        yield _line(throughput.heading(result), "bold")
        yield from (_line(throughput.line(result, each), margin="  ") for each in figures)
        yield from _hidden(len(result.throughput) - len(figures))


def _remarks(result: Result, most: int) -> Iterator[_Line]:
    if result.steps:
        passed = sum(step.verdict is Verdict.PASS for step in result.steps)
        last = result.steps[-1]
        yield _line(
            f"{passed:,} of {count(len(result.steps), 'step')} passed. "
            f"Step {last.number} ({wording.step_scope(last)}): {last.verdict}."
        )
    for remarks in (wording.amendments(result), result.notes):
        yield from map(_line, remarks[:most])
        yield from _hidden(len(remarks) - most)


def _closing(result: Result, most: int, given: Given) -> Iterator[_Line]:
    def labelled(label: str, text: str) -> _Line:
        return _line(text, margin=Text(f"{label:<13}", "dim"))

    def command(label: str, text: str) -> _Line:
        if given.database and text.startswith("snapval ") and text != "snapval doctor":
            text += f" {shlex.join(given.database)}"
        # All margin, so that it is never folded and can be copied whole.
        return _Line(Text.assemble((f"{label:<13}", "dim"), plain(text)), Text())

    if others := wording.other_findings(result):
        yield labelled("Also found", others)
    for probe in result.probes[:most]:
        yield labelled("Probe", f"{probe.text}: {wording.probe_line(probe)}")._replace(aside=result.command == "post")
    if unchecked := list(dict.fromkeys(gap.what for gap in result.not_checked)):
        more = f"; and {len(unchecked) - most:,} more" if len(unchecked) > most else ""
        yield labelled("Not checked", "; ".join(unchecked[:most]) + more)

    failing = [finding for finding in result.findings if fails(finding, result.fail_on)]
    worrying = failing + result.of_class(FindingClass.UNVERIFIED)
    if advice := next((finding.next_command for finding in worrying if finding.next_command), None):
        yield command("Next", advice)
    if offer := next(filter(None, map(offers.offer, failing)), None):
        yield command("If meant", offers.command(result, offer, given.reading))
    if failing and result.command == "post":
        yield command("To accept", shlex.join(["snapval", "accept", result.change, failing[0].id, "--reason", "TEXT"]))
    if any(len(each) > most for each in (result.excused, *map(result.of_class, wording.leading_classes(result)))):
        # If nothing is stored, it reads the fabric again.
        again = f" {shlex.join(given.reading)}" if given.reading and wording.stores_nothing(result) else ""
        yield command("In full", wording.full_result_command(result) + again)


def _hidden(number: int) -> Iterator[_Line]:
    if number > 0:
        yield _line(f"and {number:,} more", "dim", margin="  ")
