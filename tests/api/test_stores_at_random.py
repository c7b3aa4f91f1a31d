import numpy as np
import pytest
from chunked import shrink_blocks
from store_cases import CALLS, Case


@pytest.mark.parametrize(
    "seeds", [range(12), pytest.param(range(12, 150), marks=pytest.mark.slow)], ids=["few", "many"]
)
@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.__name__)
def test_right_bytes_with_each_chunk_read_once_and_written_once(call, seeds, tmp_path, monkeypatch):
    for seed in seeds:
        shrink_blocks(monkeypatch, [300, 1500, 6000][seed % 3])
        (folder := tmp_path / str(seed)).mkdir()
        try:
            call(Case(np.random.default_rng(seed), folder))
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
