"""What happens in each window of fixtures/windows/infiniband that was recorded from this lab."""

import time

WINDOWS = {}


def window(change):
    WINDOWS[change.__name__] = change
    return change


def fail_over(lab):
    """The old master comes back with a lower priority, or it would take the subnet back."""
    lab.stop_sm("sm01")
    lab.wait_for_sm("sm02", "MASTER")
    lab.start_sm("sm01", 5, "STANDBY")


def _swap_card(lab, name, switch, port):
    node = lab.nodes[name] = lab.nodes[name]._replace(guid=lab.nodes[name].guid + 0x200000)
    lab.console(f'Clear "{name}"', f'Guid "{name}" {node.guid:#x}', f'Guid "{name}"[1] {node.port_guid:#x}')
    time.sleep(2)
    lab.console(f'Link "{name}"[1] "{switch}"[{port}]')


@window
def shut_and_other_link_slower(lab):
    lab.retrain("leaf03", 11, "espeed", 2)
    lab.console('Unlink "leaf02"[9]')
    lab.settle()


@window
def failover(lab):
    fail_over(lab)
    lab.settle()


@window
def failover_and_pkey_lost(lab):
    del lab.members["0x0020"]["gpu06-1"]
    fail_over(lab)
    lab.apply_partitions()
    lab.settle()


@window
def adapter_replaced_in_full(lab):
    _swap_card(lab, "gpu03-0", "leaf01", 3)
    lab.apply_partitions()
    lab.settle()


@window
def switch_replaced(lab):
    lab.console('Unlink "leaf04"', 'Guid "leaf04" 0x0002c90300e00040')
    time.sleep(2)
    lab.console('ReLink "leaf04"')
    lab.settle()


@window
def adapter_moved(lab):
    lab.console('Unlink "gpu03-0"', 'Link "gpu03-0"[1] "leaf01"[6]')
    lab.settle()


@window
def adapter_moved_to_a_slow_port(lab):
    lab.console('Unlink "gpu03-0"', 'Link "gpu03-0"[1] "leaf01"[7]')
    lab.settle()


@window
def uplinks_swapped(lab):
    lab.console('Unlink "leaf02"[9]', 'Unlink "leaf02"[11]')
    lab.console('Link "leaf02"[9] "spine02"[3]', 'Link "leaf02"[11] "spine01"[3]')
    lab.settle()


@window
def bounce_and_errors_elsewhere(lab):
    lab.bounce("leaf02", 9)
    lab.count("leaf04", 10, SymbolErrorCounter=65535)
    lab.settle()


@window
def bounce(lab):
    lab.bounce("leaf02", 9)
    lab.settle()


@window
def pkey_added_and_another_limited(lab):
    lab.members["0x0020"]["gpu01-0"] = "full"
    lab.members["0x0010"]["gpu04-1"] = "limited"
    lab.apply_partitions()
    lab.settle()


@window
def standby_priority_changed(lab):
    lab.stop_sm("sm02")
    lab.start_sm("sm02", 3, "STANDBY")
    lab.settle()


@window
def subnet_split(lab):
    """Each half elects a master."""
    lab.console(*(f'Unlink "leaf03"[{port}]' for port in range(9, 13)))
    lab.wait_for_sm("sm02", "MASTER")
    lab.settle()


@window
def stuck_in_initialize(lab):
    lab.stop_sm("sm02")
    lab.stop_sm("sm01")
    lab.start_sm("sm01", 15, "MASTER", "sweep_interval 0\nsweep_on_trap FALSE\n")
    lab.settle()
    lab.bounce("leaf04", 2)


@window
def discoverer_unplugged(lab):
    lab.console('Unlink "sm01"')
    lab.wait_for_sm("sm02", "MASTER")
    lab.settle("sm02")


@window
def discoverers_leaf_cut_off(lab):
    lab.console(*(f'Unlink "leaf01"[{port}]' for port in range(9, 13)))
    lab.wait_for_sm("sm02", "MASTER")
    lab.settle()


@window
def standbys_leaf_removed(lab):
    lab.console('Unlink "leaf03"')
    lab.settle()


@window
def spine_removed_and_sharp_lost(lab):
    lab.console('Unlink "spine02"', 'Unlink "sharp"')
    lab.settle()


@window
def host_powered_off(lab):
    lab.console('Unlink "gpu07-0"', 'Unlink "gpu07-1"')
    lab.settle()
