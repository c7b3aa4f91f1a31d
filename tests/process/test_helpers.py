"""The helper threads, each promise in a real process."""

import os
import textwrap

import pytest

pytestmark = pytest.mark.skipif(not os.path.exists("/proc/self/task"), reason="counts threads as Linux lists them")

SETUP = """
import time
from unweave import kernels
from unweave.kernels._engine.runtime import helpers

def threads():
    return len(os.listdir("/proc/self/task")) - 1

def move(megabytes=4, **options):
    check((megabytes * 100_000, 3), **options)

def with_cores(count):
    os.sched_getaffinity = lambda _: range(count)

helpers._roster["rest"] = 0  # a loaded machine must not hide them
helpers._roster["wake_from"] = 0  # nor a quick one
with_cores(2)
"""


@pytest.fixture
def helped(python):
    quiet = {"OPENBLAS_NUM_THREADS": 1, "NUMBA_NUM_THREADS": 64, "OMP_NUM_THREADS": ""}
    return lambda code, **environment: python(SETUP + textwrap.dedent(code), **quiet | environment)


def test_they_start_on_need_sleep_and_end_when_idle(helped):
    code = """
        check()
        move(parallel=False)
        print(threads(), end=" ")
        x = np.ones((400_000, 3), "f4")
        kernels.unpack(x, 1)  # a compile outlasts an idle helper
        for _ in range(2):
            kernels.unpack(x, 1)
            print(threads(), end=" ")
            before = time.process_time()
            time.sleep(0.15)
            spun = time.process_time() - before
            while threads():
                time.sleep(0.01)
        print(spun < 0.02, layer_started(), threading.active_count())
    """
    assert helped("signal.alarm(100)\n" + textwrap.dedent(code)) == "0 1 1 True False 1"


def test_they_take_part(helped):
    code = """
        x, out = np.ones((4_000_000, 3), "f4"), np.ones((3, 4_000_000), "f4")
        kernels.unpack(x, 1, out=out)
        def they_work():
            others = time.process_time() - time.thread_time()
            for _ in range(30):
                kernels.unpack(x, 1, out=out)
            return time.process_time() - time.thread_time() - others > 30 * 200e-6  # more than they may spin
        print(any(they_work() for _ in range(20)))  # a loaded machine may starve them for a while
    """
    assert helped(code) == "True"


@pytest.mark.parametrize(
    ("setup", "environment", "expected"),
    [
        ("with_cores(64)", {}, "2 16"),
        ("with_cores(1)", {}, "0 0"),
        pytest.param("with_cores(64)", {"OMP_NUM_THREADS": "4,2"}, "2 3", marks=pytest.mark.slow),
        pytest.param("with_cores(64)", {"NUMBA_NUM_THREADS": 2}, "1 1", marks=pytest.mark.slow),
    ],
)
def test_their_number(helped, setup, environment, expected):
    code = f"""
        {setup}
        for x in (np.ones((400_000, 3), "f4"), np.ones((4_000_000, 3), "f4")):
            pieces = kernels.unpack(x, 1)
            print(np.count_nonzero(helpers._threads), end=" ")
            assert np.array_equal(pieces, x.T)
            assert kernels.explain(x, 1).threads == 1 + np.count_nonzero(helpers._threads)
    """
    assert helped(code, **environment) == expected


def test_nothing_of_theirs_is_compiled_for_one_core_and_they_come_once_there_are_more(helped):
    code = """
        with_cores(1)
        x = np.ones((400_000, 3), "f4")
        kernels.unpack(x, 1)
        print(helpers.leader.cache_info().currsize, helpers.seats.kernels.cache_info().currsize, end=" ")
        with_cores(2)
        time.sleep(0.2)
        assert np.array_equal(kernels.unpack(x, 1), x.T)
        print(np.count_nonzero(helpers._threads))
    """
    assert helped(code) == "0 0 1"


@pytest.mark.skipif(len(getattr(os, "sched_getaffinity", lambda _: ())(0)) < 2, reason="needs two cores")
def test_they_keep_off_the_core_of_their_caller(helped):
    code = """
        import posix
        helpers._roster["review"], allowed = 0, posix.sched_getaffinity(0)
        os.sched_getaffinity, x = lambda _: allowed, np.ones((400_000, 3), "f4")
        for core in sorted(allowed)[:2]:
            os.sched_setaffinity(0, {core})
            for _ in range(200):
                kernels.unpack(x, 1)
            helper = int(helpers._native_ids[0])
            print(posix.sched_getaffinity(helper) == allowed - {core}, posix.sched_getaffinity(0) == {core}, end=" ")
    """
    assert helped(code) == "True True True True"


def test_a_fork_finds_none_alive(helped):
    code = """
        import warnings
        warnings.simplefilter("error")
        seen = []
        os.register_at_fork(after_in_parent=lambda: seen.append(threads()))
        with_cores(17)
        x = np.ones((4_000_000, 3), "f4")
        for _ in range(10):
            kernels.unpack(x, 1)
            assert threads()
            in_child(lambda: (move(), os._exit(threads())))
        print(set(seen), layer_started())
    """
    assert helped(code) == "{0} False"


@pytest.mark.slow
@pytest.mark.threads
def test_many_callers_sixteen_helpers_and_forks(helped):
    code = """
        import mmap, warnings
        from concurrent.futures import ThreadPoolExecutor
        from tuned import tuned
        warnings.simplefilter("ignore", DeprecationWarning)
        with_cores(17)

        def call(number):
            x = np.arange(number, number + 300_000, dtype="f4").reshape(-1, 3)
            for _ in range(60):
                with mmap.mmap(-1, x.nbytes) as memory:  # a helper that came late would find it gone
                    out = np.frombuffer(memory, "f4").reshape(3, -1)
                    kernels.unpack(x, 1, out=out)
                    assert np.array_equal(out, x.T)
                    del out

        with tuned(helpers_from=16 << 10), ThreadPoolExecutor(8) as pool:
            call(0)
            calls = [pool.submit(call, number) for number in range(16)]
            while not all(future.done() for future in calls):
                in_child(lambda: None)
                time.sleep(0.05)
            print(len([future.result() for future in calls]))
    """
    assert helped(code) == "16"


def test_exit_does_not_wait_for_them(helped):
    code = """
        import atexit
        move()
        atexit._run_exitfuncs()
        print(threads(), end=" ")
        move()
        print(threads())
    """
    assert helped(code) == "0 0"


NOTING_THREADS = """
    leader, used = helpers.leader(), []
    helpers.leader = lambda: leader._replace(call=lambda *given: used.append(leader.call(*given)))
    x = np.ones((400_000, 3), "f4")
"""


def test_they_rest_after_a_loss(helped):
    code = """
    helpers._roster[["balance", "rest", "longest_rest"]] = -(10**11), 1000, 10**12
    for _ in range(3):
        assert np.array_equal(kernels.unpack(x, 1), x.T)
    helpers._roster["rest_until"] = 0
    kernels.unpack(x, 1)
    print(*used)
    """
    assert helped(NOTING_THREADS + code) == "2 1 1 2"


def test_only_a_long_move_fetches_them_after_a_pause(helped):
    code = """
    kernels.unpack(x, 1)
    for limits in (10**6, 10**12), (10**6, 1), (10**12, 10**12):
        helpers._roster[["pause", "wake_from"]] = limits
        time.sleep(0.01)
        assert np.array_equal(kernels.unpack(x, 1), x.T)
    print(*used)
    """
    assert helped(NOTING_THREADS + code) == "2 1 2 2"


def test_an_interrupt_while_hiring_writes_nothing_and_leaves_them_usable(helped):
    code = """
    from unittest import mock
    out = np.zeros(x.T.shape, "f4")
    kernels.unpack(x, 1, out=out.copy())
    helpers._roster["review_at"] = 0
    with mock.patch.object(helpers, "_start", side_effect=KeyboardInterrupt):
        try:
            kernels.unpack(x, 1, out=out)
        except KeyboardInterrupt:
            print(out.any(), end=" ")
    kernels.unpack(x, 1, out=out)
    print(out.all(), *used)
    """
    assert helped(NOTING_THREADS + code) == "False True 2 2"
