"""An SSH server on loopback that plays a vendor's command line, for Netmiko's real drivers to talk to.

    with serving(NXOS.answering({"show version | json": text}), tmp_path) as server:
        rows = read_device(server.device("nxos"), Source())

An answer is text, bytes, or a list of those and of faults: `Pause(seconds)`, `HANG`, `DROP` and `FLOOD`.
"""

import asyncio
import threading
from collections.abc import Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

import asyncssh

from snapval.inventory import Device

HANG, DROP, FLOOD = object(), object(), object()


@dataclass(frozen=True)
class Pause:
    seconds: float = 0.1


@dataclass(frozen=True)
class Cli:
    prompt: str
    rejection: str
    """The answer to any other command."""
    set_up: Mapping[str, str]
    """What Netmiko's driver sends first, with the replies that it waits for."""
    enabled_prompt: str | None = None
    """What `enable` changes the prompt to."""
    enable_secret: str | None = None
    banner: str | list = ""
    answers: Mapping = field(default_factory=dict)
    privileged: Mapping[str, str] = field(default_factory=dict)
    """Commands that need enable mode, with what they answer outside it."""
    newline: bytes = b"\r\n"
    echoes_ahead: bool = False
    """As a Unix terminal does, echo what is typed while a command runs, and again at the next prompt."""

    def answering(self, answers, **changes):
        return replace(self, answers={**self.answers, **answers}, **changes)

    def replaying(self, folder, platform):
        """Answer each of a platform's commands that a device's recording holds."""
        files = {command.text: folder / command.file_name for reader in platform.readers for command in reader.commands}
        return self.answering({text: path.read_bytes() for text, path in files.items() if path.exists()})


EOS = Cli(
    prompt="leaf1>",
    enabled_prompt="leaf1#",
    rejection="% Invalid input",
    set_up={"terminal width 511": "Width set to 511 columns.", "terminal length 0": "Pagination disabled."},
    privileged={"show running-config": "% Invalid input (privileged mode required)"},
)
NXOS = Cli(
    prompt="\rleaf1# ",
    rejection="             ^\n% Invalid command at '^' marker.",
    set_up={"terminal width 511": "", "terminal length 0": ""},
    newline=b"\r\r\n",
)
JUNOS = Cli(
    prompt="\n{master:0}\nadmin@leaf1> ",
    rejection="             ^\nsyntax error, expecting <command>.",
    set_up={
        "set cli screen-width 511": "Screen width set to 511",
        "set cli complete-on-space off": "Disabling complete-on-space",
        "set cli screen-length 0": "Screen length set to 0",
    },
)
MLNXOS = Cli(
    prompt="leaf1 [standalone: master] > ",
    enabled_prompt="leaf1 [standalone: master] # ",
    rejection='% Unrecognized command.\nType "?" for help.',
    set_up={"no cli session paging enable": ""},
)


@dataclass
class Server:
    port: int
    key_file: str
    known_hosts: str
    typed: list[str]
    """Every line that was not empty, secrets included."""

    def device(self, platform, **settings):
        access = {"port": self.port, "key_file": self.key_file, "known_hosts": self.known_hosts, "username": "admin"}
        return Device(
            **{"name": "leaf1", "host": "127.0.0.1", "platform": platform, "timeout": 60, **access, **settings}
        )


@contextmanager
def serving(cli, folder):
    """Keys are written into `folder`."""
    host_key, client_key = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
    typed, loop = [], asyncio.new_event_loop()

    async def listen():
        return await asyncssh.listen(
            "127.0.0.1",
            0,
            server_host_keys=[host_key],
            authorized_client_keys=asyncssh.import_authorized_keys(client_key.export_public_key().decode()),
            process_factory=lambda process: _Shell(cli, process, typed).run(),
            encoding=None,
            line_editor=False,
        )

    async def stop():
        listener.close()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    listener = loop.run_until_complete(listen())
    client_key.write_private_key(folder / "client_key")
    (folder / "known_hosts").write_bytes(b"[127.0.0.1]:%d %b" % (listener.get_port(), host_key.export_public_key()))
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield Server(listener.get_port(), str(folder / "client_key"), str(folder / "known_hosts"), typed)
    finally:
        asyncio.run_coroutine_threadsafe(stop(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class _Shell:
    def __init__(self, cli, process, typed):
        self._cli, self._process, self._typed = cli, process, typed
        self._prompt = cli.prompt
        self._lines = asyncio.Queue()
        self._busy = False

    async def run(self):
        listening = asyncio.create_task(self._listen())
        try:
            with suppress(OSError, asyncssh.Error):
                await self._play(self._cli.banner)
                await self._converse()
        finally:
            listening.cancel()
            self._process.close()

    async def _listen(self):
        with suppress(OSError, asyncssh.Error):
            while line := await self._process.stdin.readline():
                text = line.decode().rstrip("\r\n")
                self._typed += [text] if text else []
                if self._busy and self._cli.echoes_ahead:
                    self._write(text + "\n")
                self._lines.put_nowait(text)
        self._lines.put_nowait("exit")

    async def _converse(self):
        cli = self._cli
        while True:
            self._write(self._prompt)
            if (line := await self._lines.get()) == "exit":
                return
            self._write(line + "\n")
            if line == "enable" and cli.enabled_prompt:
                await self._enable()
            elif line in cli.privileged and cli.enabled_prompt not in (None, self._prompt):
                await self._play(cli.privileged[line])
            elif line:
                await self._play(cli.answers.get(line, cli.set_up.get(line, cli.rejection)))

    async def _enable(self):
        if self._cli.enable_secret is not None:
            self._write("Password: ")
            given = await self._lines.get()
            self._write("\n")
            if given != self._cli.enable_secret:
                self._write("% Access denied\n")
                return
        self._prompt = self._cli.enabled_prompt

    async def _play(self, answer):
        self._busy, last = True, b"\n"
        for part in answer if isinstance(answer, list) else [answer]:
            if isinstance(part, Pause):
                await asyncio.sleep(part.seconds)
            elif part is HANG:
                await asyncio.Event().wait()
            elif part is DROP:
                await asyncio.sleep(0.05)  # For what was written to leave.
                self._process.channel.get_connection().abort()
                raise ConnectionAbortedError
            elif part is FLOOD:
                while True:
                    self._write(b"x" * 65536)
                    await self._process.stdout.drain()
                    await asyncio.sleep(0)
            elif part:
                last = self._write(part)
        if not last.endswith(b"\n"):
            self._write("\n")
        self._busy = False

    def _write(self, text):
        data = text.encode() if isinstance(text, str) else text
        self._process.stdout.write(data.replace(b"\n", self._cli.newline))
        return data
