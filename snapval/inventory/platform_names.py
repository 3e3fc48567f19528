"""What containerlab and NetBox call the platforms."""

import re
from itertools import pairwise

from snapval import platforms

_KINDS_BY_PLATFORM = {
    "cumulus": "cvx cumulus_cvx nvidia_cumulusvx",
    "eos": "ceos arista_ceos arista_veos vr-veos vr-arista_veos",
    "junos": "crpd juniper_crpd cjunosevolved juniper_cjunosevolved juniper_vjunosevolved juniper_vjunosrouter "
    "juniper_vjunosswitch juniper_vmx vr-vmx vr-juniper_vmx juniper_vqfx vr-vqfx vr-juniper_vqfx "
    "juniper_csrx juniper_vsrx vr-vsrx vr-juniper_vsrx",
    "nxos": "cisco_n9kv vr-n9kv vr-cisco_n9kv",
    "sonic": "sonic-vs sonic-vm dell_sonic plvision_sonic",
}
CONTAINERLAB_KINDS = {kind: name for name, kinds in _KINDS_BY_PLATFORM.items() for kind in kinds.split()}


def platform_name(text: str) -> str:
    return platforms.platform_name(CONTAINERLAB_KINDS.get(text.strip().lower(), text))


def from_free_text(text: str) -> str:
    """The platform that a name such as `Cisco NX-OS 10.3` means. Returns the text itself if that is not clear."""
    known, words = platforms.platforms(), _words(text)
    for name, platform in known.items():
        if "".join(words) in ("".join(_words(each)) for each in (name, *platform.aliases)):
            return name
    # Only snapval's own names may be a part of the text: the alias `linux` is also a part of `SR Linux`.
    named = known.keys() & {*words, *map("".join, pairwise(words))}
    return named.pop() if len(named) == 1 else text


def _words(text: str) -> list[str]:
    """Without release numbers."""
    return re.findall(r"(?<![a-z0-9])[a-z][a-z0-9]*", text.lower())
