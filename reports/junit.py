"""JUnit XML for Jenkins and GitLab: one test case for the verdict, and one for each finding."""

from collections.abc import Iterable, Iterator
from datetime import UTC
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from snapval.reports import headline, offers, wording
from snapval.reports.text import clip, plain
from snapval.result import Finding, FindingClass, Result, Verdict

# GitLab refuses a file of 30 MB.
MOST_FINDINGS = 2000
MOST_ROWS = 10
LONGEST_LINE = 500

_VERDICT_TAGS = {Verdict.FAIL: "failure", Verdict.INCONCLUSIVE: "error"}


def render_junit(result: Result) -> str:
    suite = Element("testsuite", name=plain(f"snapval {result.command} {headline.name(result)}"))
    _add_case(
        suite,
        classname=f"snapval.{result.command}",
        name=f"Verdict on {headline.name(result)}",
        tag=_VERDICT_TAGS.get(result.verdict),
        lines=_verdict_lines(result),
    )
    for finding in result.findings[:MOST_FINDINGS]:
        _add_case(
            suite,
            classname=f"snapval.{result.command}.{finding.class_}",
            name=f"{finding.title} [{finding.id}]",  # GitLab drops a case whose name it has seen
            tag=_finding_tag(result, finding),
            lines=_finding_lines(result, finding),
        )

    counts = {
        "tests": str(len(suite)),
        "failures": str(len(suite.findall("*/failure"))),
        "errors": str(len(suite.findall("*/error"))),
    }
    suite.attrib |= counts | {
        "skipped": str(len(suite.findall("*/skipped"))),
        "time": "0",
        "timestamp": (result.after or result.before).at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S"),
    }
    root = Element("testsuites", {"name": "snapval", **counts})
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="us-ascii").decode()}\n'


def _finding_tag(result: Result, finding: Finding) -> str | None:
    """A gap is an error and not a skip, because a skip leaves the build green."""
    tone = wording.tone(result, finding)
    if result.verdict is not Verdict.PASS and tone in ("bad", "unknown"):
        return "failure" if tone == "bad" else "error"
    if tone == "excused" or finding.class_ in (FindingClass.PENDING, FindingClass.PREEXISTING):
        return "skipped"
    return None


def _add_case(suite: Element, *, classname: str, name: str, tag: str | None, lines: Iterable[str | None]) -> None:
    case = SubElement(suite, "testcase", classname=classname, name=clip(plain(name), LONGEST_LINE), time="0")
    text = [clip(plain(line), LONGEST_LINE) for line in lines if line]
    # Jenkins shows the message and GitLab only the body, so the body repeats it.
    body = SubElement(case, tag, message=text[0]) if tag else SubElement(case, "system-out")
    body.text = "\n".join(text)


def _verdict_lines(result: Result) -> Iterator[str | None]:
    yield f"{headline.word(result).upper()}: {headline.summary(result)}"
    yield f"{wording.coverage(result)}."
    yield headline.as_planned(result)
    yield from map(wording.excused_line, result.excused[:MOST_FINDINGS])
    for statement in result.statements:
        yield f"[{statement.outcome}] {wording.read_back(statement)}"
    yield from wording.amendments(result)
    yield from (f"{each.title}: {sentence}" for each in result.predictions for sentence in each.summary)
    yield from result.notes
    if len(result.findings) > MOST_FINDINGS:
        yield f"{MOST_FINDINGS:,} of {len(result.findings):,} findings are listed. All of them:"
        yield wording.full_result_command(result)


def _finding_lines(result: Result, finding: Finding) -> Iterator[str | None]:
    yield finding.title
    yield wording.consequences(result, finding)
    effects = finding.effects[:MOST_ROWS]
    for effect in effects:
        yield f"- {effect.title}"
    if finding.effects_total > len(effects):
        yield f"- and {finding.effects_total - len(effects):,} more: {wording.full_result_command(result)}"
    for each in finding.evidence[:MOST_ROWS]:
        sides = ["absent" if value is None else value for value in (each.before, each.after)]
        yield f"{each.subject} {each.field}: {' -> '.join(sides) if each.compared else each.after or each.before}"
    if finding.evidence_total > MOST_ROWS:
        yield f"and {finding.evidence_total - MOST_ROWS:,} more: {wording.full_result_command(result)}"
    if finding.waiver:
        yield wording.waiver_line(finding.waiver)
    if offer := offers.offer(finding):
        yield f"If it was meant: {offers.command(result, offer)}"
    if finding.next_command:
        yield f"Next: {finding.next_command}"
