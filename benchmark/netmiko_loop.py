"""The usual script: one device after another, one command after another. It parses and stores nothing.

    netmiko_loop.py COMMANDS.json PORT...

It prints the CPU and wall seconds of the loop alone.
"""

import getpass
import json
import re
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
            # Without `expect_string`, Netmiko looks for the prompt again before each command, and sleeps as it does.
            prompt = re.escape(connection.find_prompt())
            answers = [connection.send_command(each, expect_string=prompt, read_timeout=60) for each in commands]
            if not any("bgpState" in answer for answer in answers):
                sys.exit(f"the device at port {port} showed no BGP session")
    print(time.process_time() - cpu, time.perf_counter() - wall)


if __name__ == "__main__":
    main(*sys.argv[1:])
