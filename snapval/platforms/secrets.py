"""Masking of the secrets that look the same on every platform: keys, tokens, and the arguments of programs.

Each platform applies its own patterns first, and these last. Stored rows are masked again when they are loaded, so a
pattern added here does not make an older baseline differ. For that, masking twice must give the same as masking once.
"""

import re
from functools import lru_cache

MASK = b"<masked>"

_SUSPECT = re.compile(
    rb"key|pass|pw|secret|token|auth|cred|communit|psk|cak|ckn|salt|pkcs|rmon|smux|snmp|exec|bash|curl"
    rb"|option|bearer|://|\$|@"
)
"""For a line in lower case, which is searched six times faster than one in any case."""
_VALUE = rb"""(?:"(?:[^"\\]|\\.)*+"?|'[^']*+'?|\S+?(?=;?(?:\s|$)))"""
_SECRET_NAME = rb"(?=[\w.-]{0,80}?(?:pass|pw|secret|token|key|auth|cred|communit|psk|bearer|webhook))[\w.-]++"
_FILE = rb"(?:[\w-]+,)?/(?:etc|home|mnt|persist|tmp|usr|var)/"
_PROGRAM = re.compile(rb"(?<!\S)(?:exec|bash) ")
_FREE_TEXT = re.compile(rb"(?<!\S)(?:description|remark) ")

# A route map may be called `my-key`. Masking the rest of its line would hide changes to it.
_NAME = rb"""
    (?: \S+-list[ ](?:standard|expanded|extended|regexp)
      | neighbor | peer-group | interface | (?:nexthop-)?vrf | username | community | standard | expanded | class
      | \S+-(?:map|list|group|filter) | profile | policy | term | certificate[ ]\S+[ ]key ) [ ]+\S+
    | \[[^]]*+\]
"""
_KEYWORD = rb"""
    (?!(?:\S+-)?(?:trusted|ssh|public|host|hash|admin|oper|lacp|gre|flow)-key[ ])
    \w[\w-]*-(?:key|secret|token|passphrase|passwd|password|psk)(?![ ](?:profile|chain)[ ])
    | passwd | password | passphrase | secret | psk | cak | ckn | (?:id)?token | apikey | snmp-community
    | plain-text-password-value | pkcs12[ ]\S+ | keypair[ ](?:ex|im)port[ ]\S+[ ]\S+ | authentication[ ]text
    | key[ ]\d+(?=[ ](?:md5|sha|hmac|aes)) | salt(?=[ ]0x)
    | (?<!lacp[ ])(?<!ssh[ ])(?<!tunnel[ ]) key (?![ ](?:chain[ ]|\d+(?:$|;|[ ][{]))) (?![ ]\d\d+[ ])
    | (?:standby|vrrp)(?:[ ]\d+)?(?:[ ]peer)?[ ]authentication | smux[ ]peer[ ]\S+
"""
# The rest of the line goes, as a secret may hold spaces or follow its type. Junos's punctuation stays.
_AFTER_KEYWORD = re.compile(
    rb"""(?x) ^( (?![ \t]*+ntp[ ](?:server|peer)[ ]) [ \t]*+ (?: (?!(?:description|remark)[ ]) (?>%b|\S+) [ \t]++ )*?
        (?:%b) [ \t]++ ) (?![{]|.*%b) .+? (?= (?:;|[ ][{]) (?:[ ]\#\#.*)? $ | $ )"""
    % (_NAME, _KEYWORD, MASK)
)
_TERMINATTR_KEY = re.compile(rb"(auth[= ]key,)\S+")
_RMON_COMMUNITY = re.compile(rb"^([ \t]*rmon event .*?(?<!\S)trap )(?!description |owner )" + _VALUE)

# Only the value goes, so that a change to another argument is still seen.
_VALUES = [
    re.compile(rb"(?i)(%b)(?!%b|\S{0,20}%b)%b" % (before, _FILE, MASK, _VALUE))
    for before in (
        rb"(?<![\w.-])%b=" % _SECRET_NAME,
        rb"""(?<![^\s"'])-%b +(?![-\s])""" % _SECRET_NAME,
        rb"(?<!\S)--?(?:password|passwd|secret|token) +(?=-)",
        rb"(?<![\w.-])(?:password|passwd|secret): ++",
        rb"[?&](?:sig|signature|code)=",
        rb"(?<!\S)option %b value " % _SECRET_NAME,
        rb"(?<!\S)-[pk] +(?![-\s]|\d{1,5}(?!\S))",
        rb"\b(?:sshpass|mysql\w*) (?:\S+ ){0,8}?-p ?",
        rb"\becho (?=\S+ ?\| ?sudo -S)",
        rb"(?<!\S)(?:-u|--?(?:user|login))[ =][^\s:]++:",
        rb"""(?:authorization|["']%b["']?): *+(?:bearer |basic |token )?+""" % _SECRET_NAME,
        rb"^ *snmp-server (?:\S+ )*?community ",
    )
]
_SNMP_TOOL = re.compile(rb"\bsnmp(?:get|set|walk|bulk\w+|trap|inform) ")
_SNMP_OPTION = re.compile(rb"( -[cAX] ?)" + _VALUE)
_ANYWHERE = [
    re.compile(rb"((?:://|\b(?:scp|s?ftp):(?!//))[^\s:/@]++:)\S{1,1000}(?=@)"),
    re.compile(rb"(https?://)[^\s:/@]++(?=@)"),
    re.compile(rb"""(://hooks\.slack\.com/|\.webhook\.office\.com/|/api/webhooks/)[^\s"';]+"""),
    re.compile(rb"""()(?<![^\s"'=])\$(?:[15689y]|2[aby]|sha1)\$[^\s"';]+"""),
    re.compile(rb'(-----BEGIN [A-Z ]*PRIVATE KEY-----)[^"]+'),
]
_LOGIN_ARGUMENT = re.compile(rb"""([\s="'](?!scp:|s?ftp:)[\w.-]++:)(?!/)\S{1,1000}(?=@)""")
# An argument whose name says nothing is masked if it looks like a password or a token, and not like a port's name.
_PASSWORD_LIKE_ARGUMENT = re.compile(
    rb"""(?x) ( [ =]["']? ) (?! -|(?:Ethernet|Management|Loopback|Vlan|Port-Channel|Tunnel|Vxlan)\d )
        (?: (?=\S{0,80}?[a-z]) (?=\S{0,80}?[A-Z]) (?=\S{0,80}?[\d_!@\#%^*+]) [\w!@\#%^&*+?-]{8,}+ | [\da-fA-F]{24,}+ )
        (?![^\s"';])"""
)
# A key that is pasted over several lines, as into a script. The last of them may be of any length.
_PRIVATE_KEY_LINES = re.compile(rb"(-----BEGIN [A-Z ]*PRIVATE KEY-----)\S*(?:\s++[\w+/=]++(?=[ \t]*[\r\n]))++")
# It starts at the K, which is quick to find in a large subnet's port records.
_MANAGEMENT_KEY = re.compile(rb"([Kk](?i:(?:(?<=\bMK)|(?<=\bM_K)|(?<=\bS[MA]K)|(?<=\bS[MA]_K))ey):?\.+)[^\r\n]+")


def mask_common(text: bytes) -> bytes:
    lines = _hide(_PRIVATE_KEY_LINES, text).splitlines(keepends=True)
    return b"".join([_mask_line(line) if _SUSPECT.search(line.lower()) else line for line in lines])


def mask_management_keys(text: bytes) -> bytes:
    """InfiniBand's SM_Key and M_Key, as infiniband-diags prints them. Partition keys are not secret."""
    return _hide(_MANAGEMENT_KEY, text)


def mask_stored(path: tuple[str, ...]) -> tuple[str, ...]:
    """For `Platform.mask_stored`."""
    return tuple(map(_mask_stored_line, path))


@lru_cache(maxsize=4096)
def _mask_stored_line(line: str) -> str:
    return mask_common(line.encode()).decode(errors="replace")


def _mask_line(line: bytes) -> bytes:
    line, ending = line.rstrip(), line[len(line.rstrip(b"\r\n")) :]
    for pattern in (_TERMINATTR_KEY, _AFTER_KEYWORD, _RMON_COMMUNITY):
        line = _hide(pattern, line)
    free_text = _FREE_TEXT.search(line)
    end = free_text.start() if free_text and not _PROGRAM.search(line, 0, free_text.start()) else len(line)
    statement = line[:end]
    for pattern in (*_VALUES, *_ANYWHERE, *([_SNMP_OPTION] if _SNMP_TOOL.search(statement) else [])):
        statement = _hide(pattern, statement)
    if _PROGRAM.search(statement):
        statement = _hide(_PASSWORD_LIKE_ARGUMENT, _hide(_LOGIN_ARGUMENT, statement))
    return statement + line[end:] + ending


def _hide(pattern: re.Pattern[bytes], line: bytes) -> bytes:
    # With a group in its replacement, `sub` takes ten times as long to find nothing.
    return pattern.sub(rb"\1" + MASK, line) if pattern.search(line) else line
