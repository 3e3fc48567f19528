"""What FRR runs and has not saved.

A saved file is a list of commands, spelt as a person or a template chose, and FRR prints its configuration in its own
way. So both are brought to one spelling, and a line is looked for in the place where FRR would put it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from snapval.platforms.commands import Command
from snapval.platforms.config_text import mask_secrets
from snapval.platforms.frr import device
from snapval.platforms.frr.spelling import (
    Abbreviations,
    Place,
    Statement,
    may_be_printed_as,
    placed,
    setting_of,
    statements,
)
from snapval.platforms.linux.files import FILE_FIELDS, by_file, masking_each
from snapval.platforms.platform import Outputs, Reader
from snapval.platforms.unsaved import saved_output, unread
from snapval.state import UNSAVED_CONFIG, ConfigEntry, UnsavedLine
from snapval.state.configuration import NOTHING_SAVED

_NO_FOLDER = re.compile(r"grep: \S+/frr: No such file or directory\s*")
_COMMENT = re.compile(rb"(?m)^[ \t]*[!#].*")
_ABBREVIATED_SECRET = re.compile(
    rb"(?m)^(?!.*(?:<masked>|\b(?:description|remark) ))"
    rb"((?:.*[ \t])?(?:pass(?:wo?r?)?|authentication-k\w*|message-digest-\w*|key-s\w*|(?:area|domain)-pa\w*)[ \t]+)\S.*"
)


_mask = masking_each(lambda text: mask_secrets(_COMMENT.sub(b"", text).replace(b"\t", b" "), _ABBREVIATED_SECRET))


def saved_files(folder: str) -> Command:
    return Command(
        f"grep -R . {folder} --include frr.conf --include zebra.conf --include '*d.conf'",
        privileged=True,
        mask=_mask,
        recorded_as=f"grep -R {folder}",
        fields=FILE_FIELDS,
        added=True,
    )


SAVED = saved_files("/etc/frr")

_NOT_FROM_THE_FILE = re.compile(
    r"""(?x) frr\  | hostname\  | domainname\  | (?:no\ )?service\ integrated | (?:no\ )?ip(?:v6)?\ forwarding
    | (?:no\ )?log\  | debug\  | netns\  | agentx | (?:no\ )?zebra\ nexthop\ kernel | fpm\ """
)
"""FRR takes these from its build, its arguments or the kernel. Logging is not worth a no-go."""
_OFTEN_EMPTY = ("interface ", "vrf ", "address-family ", "line vty", "bfd", "segment-routing", "traffic-eng", "rpki")
_SAYS_SOMETHING_ALONE = re.compile(r"route-map |router |vni \d+$|peer ")
_PRINTED_WHILE_IN_FORCE = re.compile(
    r"""(?x) (neighbor\ \S+)\ (?:remote-as|peer-group)\ .* | (neighbor\ \S+\ shutdown).*
    | (neighbor\ \S+\ (?:route-map|prefix-list))\ \S+(\ in|\ out)
    | ((?:network|aggregate-address|redistribute|ip(?:v6)?\ route)\ \S+).*
    | (ip(?:v6)?\ prefix-list\ \S+\ (?:permit|deny)\ \S+).* | (route-map\ \S+)\ (?:permit|deny)(\ \d+)
    | (shutdown|bgp\ graceful-shutdown)"""
)
"""Any other saved line may be a default, which FRR does not print. The groups say what the line sets."""


def parse_unsaved(outputs: Outputs, command: Command = SAVED) -> list[UnsavedLine]:
    running = device.parse_config(outputs)
    raw = outputs.raw(command)
    found_nothing = (raw.exit_status == 1 and not raw.stderr) or _NO_FOLDER.fullmatch(raw.stderr)
    # Masked again, because a recording that was made by hand has not been.
    if found_nothing or not (files := _loaded(by_file(_mask(saved_output(outputs, command))))):
        raise unread(outputs, command, NOTHING_SAVED)
    return list(differences(running, files))


def _loaded(files: dict[str, str]) -> list[str]:
    """Where there is a frr.conf, the daemons do not read their own files. Subfolders belong to other instances."""
    top = min((path.count("/") for path in files), default=0)
    own = {path.rpartition("/")[2]: text for path, text in files.items() if path.count("/") == top}
    return [own["frr.conf"]] if "frr.conf" in own else list(own.values())


def differences(running: Sequence[ConfigEntry], files: Iterable[str]) -> Iterator[UnsavedLine]:
    abbreviations = Abbreviations(entry.line for entry in running)
    statements_of = cache(statements)  # Most lines are saved as they are printed.
    saved: dict[Statement, str] = {}
    for text in files:
        for place, line in placed(map(abbreviations.spelt_out, text.splitlines())):
            for statement in statements_of(place, line):
                saved[statement] = line
            for statement in statements(place, line.removeprefix("no ")) if line.startswith("no ") else ():
                saved.pop(statement, None)
    spelt = {entry: statements_of(entry.block, entry.line) for entry in running}
    printed = {each for own in spelt.values() for each in own}
    found = {Statement(place, text) for each in saved for place in _also_counts_in(each) for text in _implied(each)}
    # Of the saved lines that FRR does not print as they stand.
    by_setting = defaultdict(list)
    for statement in found - printed:
        by_setting[setting_of(statement)].append(statement.text)

    def is_saved(statement: Statement) -> bool:
        others = by_setting.get(setting_of(statement), ())
        return statement in found or any(may_be_printed_as(text, statement.text) for text in others)

    headers = {entry.block for entry in running}
    for entry, own in spelt.items():
        opens_only = (*entry.block, entry.line) in headers or entry.line.startswith(_OFTEN_EMPTY)
        if _NOT_FROM_THE_FILE.match(entry.line) or (opens_only and not _SAYS_SOMETHING_ALONE.match(entry.line)):
            continue
        if not all(map(is_saved, own)):
            yield UnsavedLine(entry.block, entry.line)
    yield from _only_saved(saved, printed)


def _also_counts_in(statement: Statement) -> Iterator[Place]:
    """FRR tries a command that its block does not know in the blocks around it, so a file need not leave a block."""
    place = statement.place
    stays = statement.text.startswith(("ip route ", "ipv6 route ", "ip protocol ", "ipv6 protocol ", "vni "))
    return (place[:depth] for depth in range(len(place) if stays else 0, len(place) + 1))


def _implied(statement: Statement) -> Iterator[str]:
    """The statement, and those that FRR prints because of it."""
    yield (text := statement.text)
    if interface := re.fullmatch(r"(neighbor \S+) interface", text):
        yield f"{interface[1]} capability extended-nexthop"
    if feature := re.fullmatch(r"(.* (?:bfd|nssa)) .+", text):
        yield feature[1]


def _only_saved(saved: dict[Statement, str], running: set[Statement]) -> Iterator[UnsavedLine]:
    in_force = {(each.place, _what_it_sets(each.text)) for each in running}
    runs = {each.text for each in running if not each.place}
    for statement, line in saved.items():
        place, sets = statement.place, _what_it_sets(statement.text)
        # A daemon that is not started ignores its part of the file.
        ignored = place and place[0].startswith("router ") and place[0] not in runs
        if sets and not ignored and not any((place[:depth], sets) in in_force for depth in range(len(place) + 1)):
            yield UnsavedLine(place, line, running=False)


def _what_it_sets(text: str) -> str:
    found = _PRINTED_WHILE_IN_FORCE.fullmatch(text)
    return "".join(filter(None, found.groups())) if found else ""


READER = Reader(UNSAVED_CONFIG, (SAVED, device.CONFIG), parse_unsaved, heavy=True)
