"""Markdown for tickets and pull requests: the report's first screen, and the rest in brief."""

import re
from collections.abc import Iterator

from snapval.reports import headline, impact, offers, throughput, wording
from snapval.reports.excerpt import most_pressing_first
from snapval.reports.text import clip, plain
from snapval.result import Finding, FindingClass, Result

MOST_CHARACTERS = 60_000  # GitHub refuses a comment of over 65,536
LONGEST_TEXT = 500

# A word that no dialect reads as markup, a link, a mention or an emoji (as the `:ab:` of a MAC address would be).
_ORDINARY_WORD = re.compile(r"\d\d:\d\d|(?!.*www\.)(?:[^\W_]|[.,;'\"()/%+=?…-])*:?", re.IGNORECASE)


def render_markdown(result: Result) -> str:
    for most in (50, 20, 5, 1):
        document = "\n\n".join(filter(None, _blocks(result, most))) + "\n"
        if len(document) <= MOST_CHARACTERS:
            break
    return document


def _blocks(result: Result, most: int) -> Iterator[str | None]:
    """The document's paragraphs, with no list longer than `most`."""

    def section(heading: str, items: list[str], total: int | None = None) -> str | None:
        total = total or len(items)
        if not total:
            return None
        lines = [f"- {item}" for item in items[:most]]
        if total > most:
            lines.append(f"- and {total - most:,} more: {_code(wording.full_result_command(result))}")
        return "\n".join([f"### {heading}", "", *lines])

    def findings(class_: FindingClass) -> str | None:
        found = most_pressing_first(result, class_)
        heading = f"{wording.class_name(result, class_)} ({len(found):,})"
        return section(heading, [_finding(result, finding) for finding in found[:most]], len(found))

    name = f"{result.change}: {result.title}" if result.title else headline.name(result)
    yield f"## {wording.kind(result)} {_text(name)}"
    yield f"**{headline.word(result).upper()}.** {_text(headline.summary(result))}"
    yield headline.as_planned(result)
    facts = [f"{label} {_text(wording.who_and_when(run))}" for label, run in wording.runs(result)]
    yield "\n".join(f"- {fact}" for fact in [*facts, wording.coverage(result)])

    plan = [
        f"**{wording.OUTCOMES[statement.outcome][0]}{' (stated late)' if statement.late else ''}** "
        f"{_code(statement.text)} {_text(statement.detail)}"
        for statement in result.statements
    ]
    yield section("Excused", [_item(wording.excused_line(each)) for each in result.excused])
    if result.command == "pre":
        plan = [f"{_code(statement.text)} {_text(statement.detail)}" for statement in result.statements]
    yield section("Plan", plan)
    yield from (section(_text(each.title), list(map(_item, each.summary))) for each in result.predictions)
    leading = wording.leading_classes(result)
    yield from map(findings, leading)
    yield section("Impact", list(map(_item, impact.lines(result))))
    figures = [_item(throughput.line(result, each)) for each in result.throughput[:most]]
    yield section(throughput.heading(result), figures, len(result.throughput))
    yield section("Waivers and late statements", [_item(line) for line in wording.amendments(result)])
    steps = [
        f"Step {step.number}, {wording.when(step.at)}, {_text(wording.step_scope(step))}: **{step.verdict}**"
        for step in reversed(result.steps)
    ]
    yield section("Steps, latest first", steps)
    yield section("Notes", [_item(note) for note in result.notes])
    yield from (findings(class_) for class_ in FindingClass if class_ not in leading)
    yield section("Probes", [f"{_code(each.text)} {wording.probe_line(each)}" for each in result.probes])
    yield _totals(result)
    yield section("Counted as background", [_item(tolerance) for tolerance in result.tolerances])
    yield section("Not checked", [_item(wording.not_checked_line(gap)) for gap in result.not_checked])
    yield f"_{wording.limit_of_proof(result)}_"


def _finding(result: Result, finding: Finding) -> str:
    severity = f"**{finding.severity.capitalize()}** " if wording.harm(result, finding) else ""
    lines = [f"{_code(finding.id)} {severity}{_text(finding.title)}"]
    if consequences := wording.consequences(result, finding):
        lines.append(_text(consequences))
    if finding.next_command and wording.tone(result, finding) not in ("planned", "good"):
        lines.append(f"Next: {_code(finding.next_command)}")
    if offer := offers.offer(finding):
        lines.append(f"If it was meant, the plan lacks {_code(offer)}: {_code(offers.command(result, offer))}")
    return "\n  - ".join(lines)


def _totals(result: Result) -> str | None:
    if not result.totals:
        return None
    lines = ["### Totals", "", "| Table | Before | After | Added | Removed | Changed |", "|---|--:|--:|--:|--:|--:|"]
    for row in result.totals:
        numbers = " | ".join(f"{number:,}" for number in (row.before, row.after, row.added, row.removed, row.changed))
        lines.append(f"| {_code(row.table.replace('|', ' '))} | {numbers} |")
    return "\n".join(lines)


def _item(text: str) -> str:
    """Text that starts a list item, where `1.` or `-` would start another list."""
    return re.sub(r"^(\d*)([.)+-])", r"\1\\\2", _text(text))


def _text(text: str) -> str:
    """Text from a device or a user. Code spans and not backslashes, which stop neither mentions nor emoji."""
    words = clip(plain(text), LONGEST_TEXT).split()
    return " ".join(word if _ORDINARY_WORD.fullmatch(word) else _code(word) for word in words)


def _code(text: str) -> str:
    text = clip(plain(text), LONGEST_TEXT)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"
