"""Roll a change through the fabric in waves, and stop at the first sign of harm.

    python rolling.py CHG7 "upgrade spines,leaves to 5.14.0"

It needs inventory.yaml, and your own command `upgrade DEVICE` on the PATH. Run it again to resume.
If the inventory lists probes, each step is watched, and fails if it loses traffic for more than a second.
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import snapval

MIN_CAPACITY, AT_MOST = 50, "10%"


def require(result: snapval.Result, what: str) -> None:
    print(f"{what}: {result.verdict}")
    if result.verdict is not snapval.Verdict.PASS:
        print(snapval.render(result, "markdown"))
        sys.exit(result.verdict.exit_code)


def upgrade(device: str) -> None:
    subprocess.run(["upgrade", device], check=True)


def roll(change: str, statement: str) -> None:
    baseline = snapval.pre(change, expect=[statement], resume=True)
    require(baseline, "baseline")
    # `waves` raises snapval.Blocked, before any work, if a device cannot go even alone.
    for wave in snapval.waves(change, min_capacity=MIN_CAPACITY, at_most=AT_MOST):
        name = f"the wave of {wave[0]}"
        require(snapval.ready(wave, min_capacity=MIN_CAPACITY), f"{name} is ready")
        with snapval.watch(change) if baseline.probes else nullcontext():
            # If one fails, the others run to their end, and then its error stops the roll.
            with ThreadPoolExecutor(len(wave)) as threads:
                upgrades = [threads.submit(upgrade, device) for device in wave]
            for each in upgrades:
                each.result()
            step = snapval.post(change, done=wave, wait=15 * 60)
        Path(f"{wave[0]}.xml").write_text(snapval.render(step, "junit"), encoding="utf-8")
        require(step, f"{name} is done")
    require(snapval.post(change), "whole plan")


if __name__ == "__main__":
    roll(*sys.argv[1:])
