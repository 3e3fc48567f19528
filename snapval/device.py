"""A device and how to reach it. Nothing here is secret, so a change can store it."""

from msgspec import Struct


class OutsidePeer(Struct, frozen=True):
    """One address family of an established session with a peer outside the inventory."""

    vrf: str
    peer: str
    family: str
    sent: int | None
    fetch: bool
    """Whether it is sent few enough routes to list them."""
    has_inbound_policy: bool
    has_few_routes: bool
    """Whether the device's own table of this family is small enough to list."""


class Device(Struct, frozen=True, kw_only=True):
    name: str
    host: str
    platform: str
    port: int | None = None
    """If this or one of the next three is None, the SSH configuration or the default of `ssh` applies."""
    username: str | None = None
    key_file: str | None = None
    known_hosts: str | None = None
    check_host_key: bool = True
    accept_new_host_key: bool = False
    """Trust a host that known_hosts does not list, and add it there. A changed key is still refused."""
    ssh_config: str | None = None
    """OpenSSH's client configuration: a file, "none", or None for ~/.ssh/config."""
    jump: str | None = None
    """Jump hosts as `ssh -J` takes them, "none", or None for those of the SSH configuration."""
    jump_key_file: str | None = None
    sudo: bool = False
    timeout: float = 300
    """Seconds in which the whole device must have been read."""
    groups: tuple[str, ...] = ()
    read_routes: bool = True
    """False for a device whose route tables are too large to be worth reading, such as a border with full feeds."""
    discover: bool = False
    """An InfiniBand host that also reports its whole subnet."""
    pkeys: bool = False
    """An InfiniBand host that also reports every adapter's partitions."""
    ibdiagnet: bool = False
    """An InfiniBand host that sweeps its subnet with ibdiagnet, if it is the one to discover it."""
    ha: bool = False
    """A member of a UFM pair, which is also read over SSH."""
    api_port: int | None = None
    api_username: str | None = None
    ca_file: str | None = None
    """These three are for UFM's API."""
    kubeconfig: str | None = None
    """Of a Kubernetes cluster. If this or `context` is None, the default of `kubectl` applies."""
    context: str | None = None
    swept_ports: tuple[str, ...] = ()
    """Set by snapval on a discoverer that it picks: the GUIDs of the ports whose subnets need no further sweep."""
    border: tuple[OutsidePeer, ...] = ()
    """Set by snapval on a device that it has just read, to read only what it exchanges with these peers."""
    left_out: tuple[str, ...] = ()
    """Set by snapval for one visit: the tables not to read."""
    last_counters: str | None = None
    """Set by snapval for one visit: the digest of the counters at the last one, or "". With None they are not read."""
