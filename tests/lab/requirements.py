"""Skip tests that this machine cannot run, unless it is meant to run them all."""

import os
import shutil

import pytest


def require(met, reason):
    """Skip the test unless `met`. With SNAPVAL_REQUIRE_LABS=1, as in CI, fail it instead."""
    if met:
        return
    if os.environ.get("SNAPVAL_REQUIRE_LABS") == "1":
        pytest.fail(f"{reason}, and SNAPVAL_REQUIRE_LABS=1 forbids skipping", pytrace=False)
    pytest.skip(reason)


def require_root():
    require(os.geteuid() == 0, "needs root, to make network namespaces")


def require_programs(packages):
    """`packages` maps each program to the Debian package that has it."""
    missing = sorted({package for program, package in packages.items() if not find_program(program)})
    require(not missing, f"needs the Debian packages: {' '.join(missing)}")


def find_program(name):
    return shutil.which(name, path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin")
