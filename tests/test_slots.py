import pytest

from sitemon.core import slots


@pytest.fixture
def pass_time(monkeypatch):
    times = [0.0, 0.0]
    monkeypatch.setattr(slots, "_times", lambda: tuple(times))

    def advance(seconds, computing=0):
        times[:] = times[0] + seconds, times[1] + computing

    return advance


def test_only_a_silent_check_in_an_idle_process_loses_its_slot(pass_time):
    one = slots.Slots(1)
    with one.take() as progress:
        for _ in range(3):
            pass_time(2)
            assert not one.has_room()
            progress("reading")
        pass_time(10, computing=10)
        assert not one.has_room()
        progress("reading again")
        pass_time(4)
        assert one.has_room()


def test_a_check_that_lost_its_slot_frees_no_other_when_it_ends(pass_time):
    one = slots.Slots(1)
    with one.take():
        pass_time(4)
        second = one.take()
        second.__enter__()
    assert not one.has_room()
    second.__exit__(None, None, None)
    assert one.has_room()
