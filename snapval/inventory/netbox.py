"""The device list as NetBox exports it to CSV."""

from collections.abc import Collection, Mapping
from functools import cache

from snapval.inventory.listing import Host, Setting
from snapval.inventory.platform_names import from_free_text

ADDRESS_COLUMNS = (
    *("ip_address", "primary_ip"),
    *("ipv4_address", "primary_ipv4", "primary_ip4"),
    *("ipv6_address", "primary_ipv6", "primary_ip6"),
    "oob_ip",
)
"""In order of preference. Export templates use the names of the fields."""
GROUP_COLUMNS = ("role", "site", "location", "rack", "tenant", "status", "tags")
NO_PLATFORM = "set it in NetBox, and export with 'All Data' so that the column 'Platform' is included"

_platform = cache(from_free_text)


def is_export(headings: Collection[str]) -> bool:
    return any(column in headings for column in ADDRESS_COLUMNS) or {"status", "site"} <= set(headings)


def host(row: Mapping[str, str], groups: list[str], line: int) -> Host:
    """`row` has the cells that are not empty. Besides NetBox's columns it may have device keys."""
    name = row.get("name", "Unnamed device")
    if name == "Unnamed device":  # NetBox gives this name to any number of devices.
        name += f" {line}"
    settings = [
        Setting(key, _platform(text) if key == "platform" else text, key)
        for key, text in row.items()
        if key not in ("name", *ADDRESS_COLUMNS, *GROUP_COLUMNS)
    ]
    settings += [Setting("host", row[key].partition("/")[0], key) for key in ADDRESS_COLUMNS if key in row]
    labels = [row.get(key, "") for key in GROUP_COLUMNS if key != "tags"] + row.get("tags", "").split(",")
    return Host(name, [*groups, *filter(None, labels)], [*settings, Setting("host", name, "name")], line)
