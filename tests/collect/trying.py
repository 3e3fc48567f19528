"""Ways for a test to try devices."""

import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from snapval.collect.collector import Watcher
from snapval.collect.faults import Secret
from snapval.collect.ssh.source import Ssh
from snapval.collect.workers.local import MOST_SESSIONS
from snapval.inventory import Device
from snapval.platforms.commands import Command, Unreachable


def with_secrets(password=None, enable_secret=None):
    source, given = Ssh(), {Secret.PASSWORD: password, Secret.ENABLE_SECRET: enable_secret}
    source.secrets = {secret: text for secret, text in given.items() if text}
    return source


@contextmanager
def connect(device, password=None, enable_secret=None):
    """A session on one device that shares nothing with any other."""
    with closing(with_secrets(password, enable_secret)) as access, access.connect(device) as session:
        yield session


def echo(session):
    return session.run([Command("echo in")])[0].stdout.decode().strip()


def logs_in(device, password=None):
    with connect(device, password) as session:
        return echo(session) == "in"


def failure(device, password=None):
    with pytest.raises(Unreachable) as caught:
        logs_in(device, password)
    assert "\n" not in str(caught.value)
    return caught.value


def device_at(port, name="leaf1", **settings):
    return Device(name=name, host="127.0.0.1", platform="frr", port=port, check_host_key=False, **settings)


def outcome(access, device, use=echo):
    """What `use` makes of a session, or why there was none."""
    try:
        with access.connect(device) as session:
            return use(session)
    except Unreachable as error:
        return str(error)


def at_once(access, devices, use=echo):
    with closing(access), ThreadPoolExecutor(MOST_SESSIONS) as pool:
        return list(pool.map(lambda device: outcome(access, device, use), devices))


class Typist(Watcher):
    """Answers each prompt with the keyword of that name."""

    def __init__(self, **answers):
        self.answers, self.asked, self.notes = answers, [], []

    def ask_password(self, devices):
        return self.ask_secret("password", devices)

    def ask_secret(self, kind, devices):
        self.asked.append((kind, list(devices)))
        return self.answers.get(kind.replace(" ", "_"))

    def note(self, message):
        self.notes.append(message)


@contextmanager
def agent_holding(monkeypatch, *key_files):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("SSH_AUTH_SOCK", f"{folder}/s")
        with subprocess.Popen(["ssh-agent", "-D", "-a", f"{folder}/s"], stdout=subprocess.PIPE) as agent:
            try:
                agent.stdout.readline()
                subprocess.run(["ssh-add", "-q", *key_files], check=True)
                yield
            finally:
                agent.terminate()
