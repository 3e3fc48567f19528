"""A tool's own lines, out of a log to which a terminal, mpirun, Slurm or Kubernetes has added."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b

import msgspec

LONGEST_LINE = 2000
"""No line of a result is nearly as long. The rest is not searched."""
_FEWEST_LINES = 5
MIXED = "the lines of several runs are mixed; give each a file, or have the launcher label the lines"

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_TIME = re.compile(
    r"\n(?:\[[^\]\n]{1,200}\] ?)??(\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ]|(?:\w{3} )?\w{3} [ \d]\d )?\d\d:\d\d:\d\d"
    r"(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d| \d{4}(?=\[))?\]?(?: std(?:out|err) [FP])?(?: |(?=\[)|$))",
    re.MULTILINE,
)
_OTHER_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u3000]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_AS_TYPED = str.maketrans({"\u2019": "'", "\u2013": "--", "\u2014": "---"})
"""What an editor or a chat makes of an apostrophe, and of a row of hyphens."""
_DOCKER_LINE = re.compile(r'^\{"log":(".*"),"stream":.*\n?', re.MULTILINE)


def plain(text: str) -> str:
    """Without colours, and without the time at the start of each line."""
    text = _COLOUR.sub("", _DOCKER_LINE.sub(_from_docker, text) if '{"log":' in text else text)
    text = text if text.isascii() else _OTHER_SPACE.sub(" ", text)
    # A pattern that starts with the line break is found far sooner than one that starts with ^.
    return _TIME.sub(lambda found: found[0].removesuffix(found[1]), f"\n{text}")[1:]


def _from_docker(line: re.Match[str]) -> str:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(line[1], type=str)
    return line[0]


def streams(text: str, opening: re.Pattern[str], marks: Iterable[str]) -> list[list[str]]:
    """The lines of each process that wrote to the log, without the label that a launcher put before them.

    A label is whatever stands before the `opening` of a run, so no launcher has to be known. A line with no label
    stays with the line before it. Every opening has one of the `marks`, which spare the other lines the search.
    """
    lines = plain(text).split("\n")
    openings = (opening.search(line, 0, LONGEST_LINE) for mark in marks for line in lines if mark in line)
    labels = {found.string[: found.start()].strip() for found in openings if found}
    if not (labels := labels - {""}):
        return [list(map(_in_ascii, lines))]
    lengths = sorted(set(map(len, labels)), reverse=True)
    lines = list(map(str.lstrip, lines))
    owners = [next((line[:length] for length in lengths if line[:length] in labels), "") for line in lines]
    # What stands before only a few lines, as a clock's time does, is no label.
    writers = {label for label, times in Counter(owners).items() if label and times >= _FEWEST_LINES}
    by_label: dict[str, list[str]] = defaultdict(list)
    label = next(filter(writers.__contains__, owners), "")
    for line, own in zip(lines, owners, strict=True):
        label = own if own in writers else label
        by_label[label].append(_in_ascii(line.removeprefix(own)))
    return list(by_label.values())


def _in_ascii(line: str) -> str:
    """The tools print only ASCII. Anything else is another program's."""
    return line if line.isascii() else _NOT_ASCII.sub(" ", line.translate(_AS_TYPED))


def digest(lines: Iterable[str]) -> str:
    """The same for a copy that was saved with other spacing."""
    return blake2b("".join("".join(lines).split()).encode(), digest_size=8).hexdigest()
