from snapval.collect.collector import Collector, Watcher
from snapval.collect.recording.replay import Replay
from snapval.fabric import Fabric, subjects
from snapval.inventory import Device
from snapval.state import Pool
from tests.platforms.sonic.sonic_leaf import LEAF


def test_a_port_announced_by_its_alias_is_found(tmp_path):
    heard = {"name": "Ethernet0", "chassis": [{"name": [{"value": "two"}]}], "port": [{"id": [{"value": "etp2"}]}]}
    LEAF.but(lldpctl_f_json0={"lldp": [{"interface": [heard]}]}).record_into(tmp_path / "one")
    LEAF.record_into(tmp_path / "two")
    devices = [Device(name=name, host=name, platform="sonic") for name in ("one", "two")]
    fabric = Fabric(Collector(Replay(tmp_path), Pool(), Watcher()).snapshot(devices))
    assert fabric.link(subjects.port("one", "Ethernet0"))[1] == subjects.port("two", "Ethernet8")
