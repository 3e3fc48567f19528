"""One port has several spellings: a switch says Ethernet1, its neighbour hears Et1, and a plan may say eth1."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

_SHORT_FORMS = {
    "Ethernet": ("et", "eth"),
    "Port-Channel": ("po", "portchannel"),
    "Loopback": ("lo",),
    "Management": ("ma",),
    "Vlan": ("vl",),
    "Vxlan": ("vx",),
    "Tunnel": ("tu",),
    "GigabitEthernet": ("gi",),
    "TenGigabitEthernet": ("te",),
}
_FULL_FORMS = {form: full for full, short in _SHORT_FORMS.items() for form in (*short, full.lower())}
# The number may be a glob. Junos's et-0/0/1 has no number straight after its letters, and is left alone.
_KIND = re.compile(r"([a-z]+(?:-[a-z]+)?) ?(?=[\d*?\[])", re.IGNORECASE)
# On Junos, a port's unit 0 goes by the port's name.
_UNIT_0 = re.compile(r"\A([a-z]+-\S+|(?:ae|reth|lo|em|fxp|me)\d+)\.0\Z")


def full_name(text: str) -> str:
    """`Ethernet1/1` for `Eth1/1`. A name in lower case, such as Linux's `eth0`, is no abbreviation."""
    return _expanded(text) if text[:1].isupper() else text


def port_key(text: str) -> str:
    """Equal for all spellings of one name. Two ports of one device may share it: choose with `port_among`."""
    return _expanded(text).lower()


def same_port(one: str, other: str) -> bool:
    return port_key(one) == port_key(other)


def port_among(text: str, names: Iterable[str]) -> str | None:
    """The one of a device's own names that `text` spells. An exact name wins."""
    names = list(names)
    if text in names:
        return text
    found = [name for name in names if name.lower() == text.lower()]
    found = found or [name for name in names if full_name(name).lower() == port_key(text)]
    return found[0] if len(found) == 1 else None


def ports_matching(pattern: str, names: Iterable[str]) -> list[str]:
    """Those of a device's own names that a glob, in any spelling, covers."""
    return [name for name in names if fnmatchcase(full_name(name).lower(), port_key(pattern))]


def _expanded(text: str) -> str:
    text = _UNIT_0.sub(r"\1", text)
    kind = _KIND.match(text)
    return _FULL_FORMS[kind[1].lower()] + text[kind.end() :] if kind and kind[1].lower() in _FULL_FORMS else text
