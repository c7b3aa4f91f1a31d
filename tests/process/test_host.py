"""Forks, threads and side effects, each in a real process under each threading layer."""

import pytest


def test_parallel_calls_use_as_many_threads_as_numba_is_set_to(layered):
    code = """
        import numba
        from unweave import kernels
        from unweave.kernels._engine.runtime import shares
        check(parallel=True)
        print(shares.parallel_drawer.cache_info().currsize, kernels.explain(np.ones((99, 3)), parallel=True).threads)
        numba.set_num_threads(1)
        shares.parallel_drawer, before = None, thread_count()
        check((5000, 3), parallel=True)
        check((1_000_000, 3))
        assert thread_count() == before
        print(kernels.explain(np.ones((99, 3)), parallel=True).threads, numba.get_num_threads())
    """
    assert layered(code).split() == ["1", "2", "1", "1"]


def test_a_child_and_a_grandchild(layered):
    code = """
        check(parallel=True)
        def child():
            check(parallel=True)
            check((1_000_000, 3))
            assert thread_count() == 1
            in_child(lambda: check(parallel=True))
        in_child(child)
        check(parallel=True)
        print("done")
    """
    assert layered(code) == "done"


@pytest.mark.slow
@pytest.mark.parametrize("layer", ["tbb"], indirect=True)
def test_tbb_forks_in_silence_and_leaves_the_child_its_threads(layered):
    code = """
        import numba
        os.dup2(1, 2)  # the warning comes from C

        @numba.njit(parallel=True)
        def threads_at_work(x):
            seen = np.zeros(2)
            for index in numba.prange(len(x)):
                x[index] = np.sin(x[index])
                seen[numba.get_thread_id()] = 1
            return seen.sum()

        def child():
            assert any(threads_at_work(np.ones(1_000_000)) == 2 for _ in range(500))

        check(parallel=True)
        in_child(child)
        print(numba.threading_layer())
    """
    assert layered(code, PYTHONWARNINGS="ignore") == "tbb"


@pytest.mark.slow
@pytest.mark.parametrize("parent", ["check(parallel=True)", "assert 'unweave.kernels' not in sys.modules"])
def test_a_data_loader(layered, parent):
    pytest.importorskip("torch")
    code = f"""
        import torch
        torch.set_num_threads(2)
        torch.ones(4_000_000).sin().sum()
        {parent}

        class Images(torch.utils.data.Dataset):
            def __len__(self):
                return 4

            def __getitem__(self, index):
                from unweave import kernels
                check(parallel=True)
                return kernels.nhwc_to_nchw(torch.full((50, 50, 3), index, dtype=torch.uint8), parallel=True)

        loader = torch.utils.data.DataLoader(Images(), num_workers=2, timeout=120, multiprocessing_context="fork")
        print([int(batch.max()) for batch in loader])
    """
    assert layered(code) == "[0, 1, 2, 3]"


@pytest.mark.slow
def test_a_fork_while_another_thread_compiles(python, tmp_path):
    code = """
        from numba.core import event
        import unweave.kernels

        compiling = threading.Event()

        class Listener(event.Listener):
            on_start = on_end = lambda self, _: compiling.set()

        event.register("numba:compile", Listener())
        thread = threading.Thread(target=check)
        thread.start()
        assert compiling.wait(60)
        in_child(lambda: check((3000, 5), parallel=True))
        thread.join()
        print("done")
    """
    assert python(code, NUMBA_CACHE_DIR=tmp_path) == "done"


@pytest.mark.slow
@pytest.mark.threads
def test_eight_threads_from_the_first_call_on(layered, tmp_path):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        barrier = threading.Barrier(8)

        def work(number):
            barrier.wait()
            for _ in range(20):
                check((200_000, 2 + number % 3), parallel=[True, None][number % 2])
            return 1

        with ThreadPoolExecutor(8) as pool:
            print(sum(pool.map(work, range(8))))
    """
    assert layered(code, NUMBA_CACHE_DIR=tmp_path) == "8"


def test_callers_of_one_prepared_call_share_no_scratch(python):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        from unweave import kernels

        def work(seed):  # so many pieces that the table of their addresses outgrows the stack
            x = np.random.default_rng(seed).integers(0, 99, (300, 3000), "u4")
            pieces = list(x.T.copy())
            return all(np.array_equal(kernels.pack(pieces, 1, parallel=False), x) for _ in range(40))

        with ThreadPoolExecutor(4) as pool:
            print(all(pool.map(work, range(4))))
    """
    assert python(code) == "True"


@pytest.mark.slow
def test_inside_and_beside_the_callers_prange(layered):
    code = """
        import numba
        from unweave import kernels

        @numba.njit
        def from_python():
            with numba.objmode():
                check(parallel=True)

        @numba.njit(parallel=True, nogil=True)
        def totals(batch):
            result = np.zeros(len(batch))
            for index in numba.prange(len(batch)):
                from_python()
                result[index] = kernels.unpack(batch[index], 1)[2].sum()
            return result

        batch = np.arange(8 * 9000.0).reshape(8, -1, 3)
        print(np.array_equal(totals(batch), batch[..., 2].sum(1)))
        thread = threading.Thread(target=lambda: [totals(batch) for _ in range(50)])
        thread.start()
        while thread.is_alive():
            check(parallel=True)
    """
    assert layered(code) == "True"


@pytest.mark.parametrize("parallel", [False, None, True])
def test_kernels_release_the_gil(python, parallel):
    code = f"""
        from unweave import kernels
        x, seen_half_done = np.ones((30_000_000, 4), "u1"), False  # the default still leaves this to helpers
        for _ in range(100):
            out = np.zeros(x.T.shape, "u1")  # large and untouched: a short move ends before this thread gets a core
            thread = threading.Thread(target=lambda: kernels.unpack(x, 1, out=out, parallel={parallel}))
            thread.start()
            while thread.is_alive():  # only while the kernel runs is the start written and the middle not
                seen_half_done |= bool(out[0, 0] == 1 and out[0, 14_999_999] == 0)
            if seen_half_done:
                break
        print(seen_half_done)
    """
    assert python(code) == "True"


def test_serial_work_starts_no_threading_layer(layered):
    code = """
        from unweave import kernels
        check()
        check((10_000_000, 3))
        check((12_000_000, 3), parallel=False)
        kernels.explain(np.ones((9, 3)), parallel=True)
        print(layer_started(), threading.active_count())
    """
    assert layered(code) == "False 1"
    assert layered("check(parallel=True); print(layer_started())", NUMBA_NUM_THREADS=1) == "False"


@pytest.mark.slow
def test_no_setting_of_the_host_changes(layered):
    pytest.importorskip("torch")
    code = """
        import multiprocessing, signal, numba, torch

        def settings():
            config = {name: value for name, value in vars(numba.config).items() if name.isupper()}
            start_method = multiprocessing.get_start_method(allow_none=True)
            return config, dict(os.environ), torch.get_num_threads(), start_method, signal.getsignal(signal.SIGINT)

        torch.set_num_threads(1)
        before = settings()
        check(parallel=True)
        from unweave import kernels
        kernels.unpack_to_files(np.ones((2, 3)), "{index}.npy", progress=True)
        print(layer_started(), settings() == before, threading.active_count())
        multiprocessing.set_start_method("spawn")
    """
    assert layered(code) == "True True 1"


def test_optional_packages_are_never_imported(python):
    optional = {"torch", "dask", "h5py", "zarr", "einops", "ml_dtypes", "pandas", "xarray", "tqdm"}
    assert python(f"check(); print({optional} & set(sys.modules))") == "set()"
