from functools import cache

import pytest

from tests.faults.jobs import JOBS, Trial, stage


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    return stage(tmp_path_factory.mktemp("jobs"))


@pytest.fixture(scope="session")
def trials(root):
    return cache(lambda name: Trial(JOBS[name], root))
