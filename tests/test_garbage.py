"""The library leaves the garbage collector as its caller had it."""

import gc

import pytest

from snapval.garbage import without_collecting


def test_it_is_on_again_after_an_error():
    with pytest.raises(ValueError), without_collecting():
        raise ValueError
    assert gc.isenabled()


def test_a_callers_choice_to_have_it_off_is_kept():
    with without_collecting():
        with without_collecting():
            pass
        assert not gc.isenabled()


def test_it_is_on_again_if_another_thread_finished_just_as_this_one_began(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(gc, "isenabled", lambda: False)
        with without_collecting():
            pass
    assert gc.isenabled()
