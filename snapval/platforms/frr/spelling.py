"""The many ways to write one command of FRR's configuration, brought to one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, ip_address, ip_interface
from itertools import pairwise
from typing import NamedTuple

Place = tuple[str, ...]
"""The headers of the blocks that a line is in."""


class Statement(NamedTuple):
    place: Place
    text: str


_IPV4 = "address-family ipv4 unicast"
_BLOCK = re.compile(
    r"""(?x) router\ (?!id\ ).* | interface\ .* | vrf\ \S+ | route-map\ \S+\ (?:permit|deny)\ \d+ | bfd | rpki
    | key\ chain\ .* | pbr-map\ .* | nexthop-group\ \S+ | mpls\ ldp | l2vpn\ .* | segment-routing | line\ vty"""
)
_INNER_BLOCKS = (
    ("router bgp", 1, r"address-family .*|bmp targets .*"),
    ("router bgp", 2, r"vni \d+"),
    ("bfd", 1, r"(?:peer|profile) .*"),
    ("key chain", 1, r"key \d+"),
    ("interface", 1, r"link-params"),
    ("mpls ldp", 1, r"address-family .*"),
)
"""The outermost header, the depth, and the header of the inner block."""
_UNDERSTOOD_BLOCKS = ("router bgp", "interface", "vrf", "route-map", "bfd", "key chain")
_GLOBAL = re.compile(
    r"(?:no )?(?:(?:ipv?6? )?(?:prefix|access)-list |bgp (?:as-path|\S*community-list) |log |debug |hostname )"
)
_ROUTE = re.compile(r"(?:no )?ip(?:v6)? (?:route|protocol|nht) ")
_OF_THE_ROUTER = re.compile(r"bgp |neighbor \S+ (?:remote-as|interface|update-source|peer-group$)")
_OF_A_FAMILY = re.compile(
    r"""(?x) (?:no\ )? (?: network | aggregate-address | redistribute | maximum-paths | table-map | distance | bgp\ damp
    | neighbor\ \S+\ (?: activate | route-map | \S+-list | next-hop-self | route-\S+-client | soft-reconfiguration
        | default-originate | allowas-in | maximum-prefix | send-community | remove-private-AS | as-override | weight
        | attribute-unchanged | addpath | unsuppress-map | advertise-map | capability\ orf ) )"""
)
_TAKES_A_NAME = re.compile(r"neighbor|peer-group|interface|(?:nexthop-)?vrf|\S+-(?:map|list)|profile|isis|standard")
_FREE_TEXT = ("description", "remark")
_TAKES_NO_NAME = {("interface", 3), ("isis", 1)}
"""Before the word at this position, as in `neighbor swp1 interface remote-as`."""
_ABBREVIATION = re.compile(r"(?!(?:route|router|address|advertise|metric|ospf|shutdown)$)[a-z][a-z-]{2,}")
"""Some whole keywords are the start of another."""

_RESPELT = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^(address-family ipv[46])$", r"\1 unicast"),
        (r"^address-family evpn$", "address-family l2vpn evpn"),
        (r"^(interface \S+) vrf \S+$", r"\1"),
        (r"^(router .*) vrf default\b", r"\1"),
        (r"^(router bgp .*) as-notation \S+", r"\1"),
        (r"^(?:ip )?router-id ", "router-id "),
        (r"^ospf router-id ", "router-id "),
        (r"^ip (as-path access-list|\S*community-list) ", r"bgp \1 "),
        (r"^(\S+ (?:\S+ ){0,3}?)seq \d+ (?=permit|deny)", r"\1"),
        (r"^(bgp \S*community-list) (?:standard|expanded) ", r"\1 "),
        (r"^(ip(?:v6)? route .*) (?:[Nn]ull0|blackhole)\b", r"\1 blackhole"),
        (r"^(ip(?:v6)? route \S+ (?:\S+ )*?\S+)(?<! tag)(?<! table)(?<! label)(?<! color) 1(?= |$)", r"\1"),
        (r"^(ip prefix-list .*) 0\.0\.0\.0/0 le 32$", r"\1 any"),
        (r"^(ipv6 prefix-list .*) ::/0 le 128$", r"\1 any"),
        (r"(prefix-list .*) le (\d+) ge (\d+)$", r"\1 ge \3 le \2"),
        (r"^(ip prefix-list .* ge \d+) le 32$", r"\1"),
        (r"^(ipv6 prefix-list .* ge \d+) le 128$", r"\1"),
        (r"^(access-list .*) host (\S+)", r"\1 \2/32"),
        (r"^(access-list \S+ \S+ [\d.]+)$", r"\1/32"),
        (r" ebgp-multihop 255$", " ebgp-multihop"),
        (r" allowas-in 3$", " allowas-in"),
        (r"( bestpath as-path multipath-relax) no-as-set$", r"\1"),
        (r" next-hop-self all$", " next-hop-self force"),
        (r" enforce-multihop$", " disable-connected-check"),
        (r"^(match evpn route-type) 2$", r"\1 macip"),
        (r"^(match evpn route-type) 3$", r"\1 multicast"),
        (r"^(match evpn route-type) 5$", r"\1 prefix"),
        (r"^continue$", "on-match next"),
        (r"^continue (\d+)$", r"on-match goto \1"),
        (r"^is-type level-2$", "is-type level-2-only"),
        (r"^(isis circuit-type level-2)$", r"\1-only"),
        (r"^(ip(?:v6)? router isis \S+) vrf \S+$", r"\1"),
    )
]
_MASKED_NETWORK = re.compile(
    r"^((?:no )?(?:ip route|network|aggregate-address)) ([\d.]+) (?:mask )?(255\.[\d.]+|0\.0\.0\.0)"
)
_NAMES_A_NETWORK = re.compile(r"(?:no )?(?:ip(?:v6)? (?:route|prefix-list)|network|aggregate-address|\S*access-list) ")
_MAY_BE_AN_ADDRESS = re.compile(r"(?<!\S)[0-9a-fA-F:]\S+")
_OPTION = re.compile(r"(?:route-map|metric(?:-type)?|tag|label|table|local-address|interface|\S*vrf) \S+|\S+")
_AREA = re.compile(r"(?:(?<=\barea )|(?<=cluster-id ))\d+(?= |$)")
_DOTTED_AS = re.compile(r"(?:(?<=^router bgp )|(?<=-as ))(\d+)\.(\d+)\b")
_COMMUNITIES = re.compile(r"(set (?:large-)?community|bgp \S*community-list \S+ (?:permit|deny)) (.*)")
_LSP_TIMERS = {"lsp-gen-interval": "30", "lsp-refresh-interval": "900", "max-lsp-lifetime": "1200"}
"""With their defaults. FRR prints all three on one line."""
_WELL_KNOWN = {"65535:0": "graceful-shutdown", "65535:666": "blackhole", "65535:65281": "no-export"}
_WELL_KNOWN |= {"65535:65282": "no-advertise", "65535:65283": "local-AS", "0:0": "internet"}


class Abbreviations:
    """FRR takes the start of a keyword for the whole. The running configuration tells which keywords may be meant."""

    def __init__(self, running: Iterable[str]) -> None:
        self._keywords: dict[tuple[str, int], set[str]] = defaultdict(set)
        self._keywords["", 0] = {"exit", "exit-address-family", "exit-vrf", "exit-vni", "end"}
        self._keywords["address-family", 2] = {"unicast"}
        for line in running:
            words = line.removeprefix("no ").split()
            for position, word in enumerate(words):
                self._keywords[words[0] if position else "", position].add(word)

    def spelt_out(self, line: str) -> str:
        words = line.split()
        negation = [words.pop(0)] if words[:1] == ["no"] else []
        for position, word in enumerate(words):
            previous = words[position - 1] if position else ""
            if previous in _FREE_TEXT:
                break
            known = self._keywords[words[0] if position else "", position]
            is_a_name = _TAKES_A_NAME.fullmatch(previous) and (previous, position) not in _TAKES_NO_NAME
            if word not in known and _ABBREVIATION.fullmatch(word) and not is_a_name:
                meant = [each for each in known if each.startswith(word)]
                words[position] = meant[0] if len(meant) == 1 else word
        return " ".join((*negation, *words))


def placed(lines: Iterable[str]) -> Iterator[tuple[Place, str]]:
    """Each line of a file with the blocks that it is in. Indentation means nothing to FRR."""
    place: Place = ()
    for line in filter(None, lines):
        if line == "end" or re.fullmatch(r"exit(-\S+)?", line):
            leaves_a_family = line == "exit-address-family"
            place = () if line in ("end", "exit-vrf") else place[:1] if leaves_a_family else place[:-1]
            continue
        outer = place[0] if place else ""
        if _BLOCK.fullmatch(line) and not (outer == "mpls ldp" and place[1:] and line.startswith("interface")):
            yield (), line
            place = (line,)
            continue
        for header, depth, inner in _INNER_BLOCKS:
            if outer.startswith(header) and len(place) >= depth and re.fullmatch(inner, line):
                yield place[:depth], line
                place = (*place[:depth], line)
                break
        else:
            if _GLOBAL.match(line) or (_ROUTE.match(line) and not outer.startswith("vrf ")):
                place = ()
            elif outer.startswith("router bgp") and _OF_THE_ROUTER.match(line) and not _OF_A_FAMILY.match(line):
                place = place[:1]
            yield place, line


def statements(place: Place, line: str) -> list[Statement]:
    """One line may say several things, which FRR then prints on several lines or in another block."""
    place, text = tuple(map(_respelt, place)), _respelt(line)
    if place and not place[0].startswith(_UNDERSTOOD_BLOCKS):
        place = place[:1]
    if (in_vrf := re.fullmatch(r"((?:no )?ip(?:v6)? route .*) vrf (\S+)(.*)", text)) and not place:
        place, text = (f"vrf {in_vrf[2]}",), in_vrf[1] + in_vrf[3]
    if passive := re.fullmatch(r"(no )?passive-interface (?!default)(\S+)", text):
        place, text = (f"interface {passive[2]}",), f"{passive[1] or ''}ip ospf passive"
    if place == ("vrf default",):
        place = ()
    if len(place) == 1 and place[0].startswith("router bgp") and _OF_A_FAMILY.match(text):
        place = (*place, _IPV4)
    return [Statement(tuple(map(_in_order, place)), _in_order(each)) for each in _parts(text)]


def _in_order(text: str) -> str:
    """These take their options in any order."""
    found = re.fullmatch(r"((?:ip(?:v6)? route|redistribute|aggregate-address|peer) \S+) (.+)", text)
    return " ".join((found[1], *sorted(_OPTION.findall(found[2])))) if found else text


def _parts(text: str) -> list[str]:
    if found := re.fullmatch(r"(neighbor \S+) interface( v6only)?(?: (.+))?", text):
        peer, v6only, rest = found.groups()
        return [f"{peer} interface", *([f"{peer} v6only"] if v6only else []), *([f"{peer} {rest}"] if rest else [])]
    if found := re.fullmatch(r"echo-interval (\d+)", text):
        return [f"echo {way}-interval {found[1]}" for way in ("transmit", "receive")]
    if found := re.fullmatch(r"(no neighbor \S+ send-community)(?: (both|standard))?", text):
        return [found[1], *([f"{found[1]} extended"] if found[2] == "both" else [])]
    if re.fullmatch(r"isis metric level-\d 10", text):  # The default, which is printed if the other level's is set.
        return []
    if found := re.fullmatch(r"(route-target|rt vpn) (both|import|export) (.+)", text):
        ways = ("import", "export") if found[2] == "both" else (found[2],)
        return [f"{found[1]} {way} {target}" for way in ways for target in found[3].split()]
    if found := re.fullmatch(
        r"lsp-timers( level-\d)? gen-interval (\d+) refresh-interval (\d+) max-lifetime (\d+)", text
    ):
        timers = zip(_LSP_TIMERS.items(), found.groups()[1:], strict=True)
        changed = (f"{name}{found[1] or ''} {value}" for (name, default), value in timers if value != default)
        return [part for each in changed for part in _parts(each)]
    if found := re.fullmatch(r"(isis (?:metric|hello-\S+|priority|[cp]snp-interval)) (\d+)", text):
        return [f"{found[1]} level-{level} {found[2]}" for level in (1, 2)]
    if found := re.fullmatch(r"((?:lsp-gen|lsp-refresh|spf)-interval|max-lsp-lifetime) (\d+)", text):
        return [f"{found[1]} level-{level} {found[2]}" for level in (1, 2)]
    return [text]


@lru_cache(maxsize=4096)
def _respelt(line: str) -> str:
    if line.startswith("no "):
        return f"no {_respelt(line[3:])}"
    text = " ".join(line.split())
    if any(f" {word} " in f" {text}" for word in _FREE_TEXT):
        return text
    with suppress(ValueError):
        text = _MASKED_NETWORK.sub(lambda found: f"{found[1]} {IPv4Network((found[2], found[3]), False)}", text)
        text = _AREA.sub(lambda found: str(IPv4Address(int(found[0]))), text)
    text = _DOTTED_AS.sub(lambda found: str((int(found[1]) << 16) + int(found[2])), text)
    network = bool(_NAMES_A_NETWORK.match(text))
    text = _MAY_BE_AN_ADDRESS.sub(lambda word: _address(word[0], network=network), text)
    for pattern, replacement in _RESPELT:
        if pattern.search(text):  # It is much quicker than `sub` to find nothing.
            text = pattern.sub(replacement, text)
    if found := _COMMUNITIES.fullmatch(text):
        return " ".join((found[1], *sorted(_WELL_KNOWN.get(each, each) for each in found[2].split())))
    return text


def _address(word: str, *, network: bool) -> str:
    if re.fullmatch(r"[0-9a-fA-F]{2}([:.]?[0-9a-fA-F]{2}){5,}", word):  # A MAC, an ESI or an IS-IS address.
        word = word.lower()
    with suppress(ValueError):
        if "/" in word:
            return str(ip_interface(word).network if network else ip_interface(word))
        if word.count(":") > 1:
            return str(ip_address(word))
    return word


_SETTING = re.compile(r"(?:no )?(?:(?:neighbor|area|redistribute|ip|ipv6|bgp bestpath) \S+ ?|bgp |isis )?[a-z0-9-]*")
_SPELLING_IS_KNOWN = re.compile(
    r"set |match |network |aggregate-address |ip(?:v6)? route |.*-list |.* (?:ebgp-multihop|allowas-in|local-as)"
)


def setting_of(statement: Statement) -> Statement:
    """Without its values and options: `neighbor swp1 bfd`."""
    found = _SETTING.match(statement.text)
    text = found[0] if found else ""
    return statement._replace(text=" ".join(text.split()[:2]) if text.startswith("redistribute") else text)


def may_be_printed_as(saved: str, printed: str) -> bool:
    """Of two statements of one setting. FRR leaves out numbers that are defaults, and adds options that are implied.

    No list of spellings can be whole, so this takes those differences for spelling. Another value or name is an edit.
    """
    if _SPELLING_IS_KNOWN.match(printed):
        return False
    old, new = saved.split(), printed.split()
    if len(old) == len(new):
        return sorted(old) == sorted(new)
    return _names(old) == _names(new) and all(word in old for word in new if word.isdecimal())


def _names(words: list[str]) -> set[str]:
    pairs = pairwise(words)
    named = (word for before, word in pairs if _TAKES_A_NAME.fullmatch(before) or re.search(r"[A-Z.:/]|\D\d", word))
    return set(named)
