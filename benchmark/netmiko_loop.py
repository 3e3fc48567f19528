"""The usual script: one device after another, one command after another.

    netmiko_loop.py COMMANDS.json PORT...

It prints the CPU and wall seconds of the loop alone.
"""

import getpass
import json
import sys
import time
from pathlib import Path

from netmiko import ConnectHandler


def main(commands_file: str, *ports: str) -> None:
    commands = json.loads(Path(commands_file).read_text())
    login = {"host": "127.0.0.1", "username": getpass.getuser(), "use_keys": True, "key_file": "client_key"}
    cpu, wall = time.process_time(), time.perf_counter()
    for port in ports:
        with ConnectHandler(device_type="linux", port=int(port), **login) as connection:
            if not any("bgpState" in answer for answer in [connection.send_command(each) for each in commands]):
                sys.exit(f"the device at port {port} showed no BGP session")
    print(time.process_time() - cpu, time.perf_counter() - wall)


if __name__ == "__main__":
    main(*sys.argv[1:])
