"""Recorded switches behind SSH: a real sshd for each connection, and programs that take their time to answer."""

import getpass
import os
import selectors
import shlex
import shutil
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmark.recording import write_inventory
from snapval.platforms import platform
from snapval.platforms.frr.counters import COUNTERS

DELAY = 0.05
COMMANDS = list(dict.fromkeys(command for reader in platform("frr").readers for command in reader.commands))
ANSWERED = list(dict.fromkeys((*COMMANDS, *COUNTERS.commands)))
AS_ASKED = {" ".join(shlex.split(each.text)): each for each in ANSWERED}
"""By the words that reach the program, which have lost their quotes."""
LOG = "asked"
"""If the folder has this file, each switch adds a line to it with its name and the command that it answers."""
SSHD = shutil.which("sshd", path=f"{os.defpath}:/usr/sbin:/usr/local/sbin")

# Its programs are functions, since the switches take their CPU time from snapval's cores. Only a large file is worth
# a process.
_SHELL = """\
set -f  # A command's patterns are the switch's, not this machine's.
show() {{
    local text= file=$RECORDING/$1
    if IFS= read -r -N 100000 text <"$file"; then command cat "$file"; else printf %s "$text"; fi
}}
answer() {{
    read -r -t {delay} <>"$HOME/silent"
    [[ ! -e $HOME/{log} ]] || echo "${{RECORDING##*/}} $1" >>"$HOME/{log}"
    case $1 in
{cases}
        "ip link show dev "*) ;;
        *) return 127 ;;
    esac
}}
{programs}
vtysh() {{
    local word echoes
    for word; do
        case $word in
            -E) echoes=yes ;;
            -c) ;;
            *)  [ -z "$echoes" ] || echo "switch# $word"
                [ "${{word#!}}" != "$word" ] || answer "$word" ;;
        esac
    done
}}
PS1=switch#
"""
# It sends nothing. Left running, it prints a second of replies at a time, as iputils would have. For 3 s from the
# time in the file `outage`, it answers no ping that has one of that file's addresses.
_PING = """\
ping() {
    local number=0 second=$EPOCHSECONDS each packets=20 start= addresses= address lost said at
    case " $* " in
        " -V ") echo 'ping from iputils'; return ;;
        *" -c "*) echo '5 packets transmitted, 5 received'; return ;;
        *" -i 0.1 "*) packets=10 ;;
    esac
    while :; do
        until ((EPOCHSECONDS > second)); do read -r -t 0.5 <>"$HOME/silent"; done
        [[ -s $HOME/outage ]] && read -r start addresses <"$HOME/outage"
        lost=
        for address in $addresses; do
            [[ " $* " == *" $address "* ]] && ((start <= second && second < start + 3)) && lost=yes
        done
        for ((each = 0; each < packets; each++)); do
            if [[ $lost ]]; then said='no answer yet for' at=$((number++))
            else said='64 bytes from a peer:' at=$((++number))
            fi
            printf '[%d.%03d] %s icmp_seq=%d\\n' $second $((each * 1000 / packets)) "$said" $((at % 65536)) || return
        done
        ((second++))
    done
}
"""
# snapval sends a script to `sh`. Netmiko asks for a terminal.
_LOGIN = """\
[ -n "$SSH_ORIGINAL_COMMAND" ] || exec bash --noediting --rcfile "$HOME/shell" -i
[ "$SSH_ORIGINAL_COMMAND" != "sh -s" ] || BASH_ENV="$HOME/shell" exec bash -s
. "$HOME/shell"
IFS= read -r -N 100000000 script
eval "$script"
"""


@contextmanager
def serving(folder: Path, recording: Path) -> Iterator[list[int]]:
    """Writes an inventory and keys into the folder, and yields each device's port on 127.0.0.1."""
    for key in ("host_key", "client_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    _install_shell(folder)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # Its service would have made it.
    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        ports = {}
        for device in sorted(recording.iterdir()):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            selector.register(listener, selectors.EVENT_READ, (listener, _sshd(folder, device)))
            ports[device.name] = listener.getsockname()[1]
        host_key = (folder / "host_key.pub").read_text()
        (folder / "known_hosts").write_text("".join(f"[127.0.0.1]:{port} {host_key}" for port in ports.values()))
        access = {"key_file": str(folder / "client_key"), "known_hosts": str(folder / "known_hosts")}
        devices = {name: {"host": "127.0.0.1", "port": port} for name, port in ports.items()}
        write_inventory(folder, devices, platform="frr", username=getpass.getuser(), ssh_config="none", **access)
        stopping = threading.Event()
        accepting = threading.Thread(target=_accept, args=(selector, stopping))
        accepting.start()
        try:
            yield list(ports.values())
        finally:
            stopping.set()
            accepting.join()


def _install_shell(folder: Path) -> None:
    cases = (f"        {shlex.quote(text)}) show {each.file_name} ;;" for text, each in AS_ASKED.items())
    names = sorted({command.text.split()[0] for command in ANSWERED if not command.vtysh})
    programs = (f'{name}() {{ answer "{name}${{1:+ $*}}"; }}' for name in names)
    os.mkfifo(folder / "silent")
    shell = _SHELL.format(delay=DELAY, log=LOG, cases="\n".join(cases), programs="\n".join(programs))
    (folder / "shell").write_text(shell + _PING)
    (folder / "login").write_text(_LOGIN)


def _sshd(folder: Path, device: Path) -> list[str]:
    options = {
        "HostKey": f'"{folder / "host_key"}"',
        "AuthorizedKeysFile": f'"{folder / "client_key.pub"}"',
        **dict.fromkeys(("StrictModes", "UsePAM", "PasswordAuthentication", "KbdInteractiveAuthentication"), "no"),
        **dict.fromkeys(("PermitUserRC", "PrintMotd", "PrintLastLog"), "no"),
        "SetEnv": f'"HOME={folder}" "RECORDING={device}"',
        "ForceCommand": 'exec bash "$HOME/login"',
    }
    return [str(SSHD), "-i", "-e", "-f", os.devnull, *(f"-o{name}={value}" for name, value in options.items())]


def _accept(selector: selectors.BaseSelector, stopping: threading.Event) -> None:
    servers = []
    while not stopping.is_set():
        for key, _ in selector.select(timeout=0.1):
            listener, argv = key.data
            with listener.accept()[0] as connection:
                servers.append(subprocess.Popen(argv, stdin=connection, stdout=connection, stderr=subprocess.DEVNULL))
    for server in servers:
        server.terminate()
        server.wait()
