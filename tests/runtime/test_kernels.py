import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.errors import InputError
from earmark.runtime.cosines import cosines, to_bytes
from earmark.runtime.directions import unit_remainder
from earmark.runtime.simd import LANES, exp, load, log, store
from earmark.runtime.threads import parallel_map, stream_map, thread_count


@numba.njit
def _exp_and_log(values):
    for column in range(0, values.shape[1], LANES):
        store(values, 0, column, exp(load(values, 0, column)))
        store(values, 1, column, log(load(values, 1, column)))


def test_exp_and_log_match_numpy():
    inputs = np.array([np.linspace(-50, 0, 1600), np.geomspace(1e-30, 1e30, 1600)], np.float32)
    outputs = inputs.copy()
    _exp_and_log(outputs)
    np.testing.assert_allclose(outputs[0], np.exp(inputs[0].astype(float)), rtol=1e-5)
    np.testing.assert_allclose(outputs[1], np.log(inputs[1].astype(float)), rtol=1e-6, atol=1e-6)


@given(st.integers(2, 700), st.integers(0, 99))
def test_cosines_of_bytes_are_near_the_exact_ones(size, seed):
    vectors = np.random.default_rng(seed).normal(size=(6, size))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    stored = np.array([np.concatenate([np.ones(16, np.int8), to_bytes(v)]) for v in vectors])
    rows = np.array([4, 0, 2])
    np.testing.assert_allclose(
        cosines(stored, rows, 16, vectors[0]), vectors[rows] @ vectors[0], atol=0.006
    )


@given(st.integers(1, 20), st.integers(0, 9), st.integers(0, 99))
def test_removing_directions_matches_the_matrix_products(blocks, count, seed):
    rng = np.random.default_rng(seed)
    vector = rng.normal(size=32 * blocks)
    directions = np.linalg.qr(rng.normal(size=(len(vector), count)))[0].T
    expected = vector - directions.T @ (directions @ vector)
    np.testing.assert_allclose(
        unit_remainder(vector, directions), expected / np.linalg.norm(expected), atol=1e-6
    )


def test_maps_keep_order_nest_and_read_only_a_little_ahead(monkeypatch):
    monkeypatch.setenv("EARMARK_THREADS", "3")
    assert parallel_map(lambda n: sum(parallel_map(abs, range(n))), range(9))[-2:] == [21, 28]
    source = iter(range(1000))
    assert next(stream_map(abs, source)) == 0
    assert next(source) < 10


def test_a_bad_thread_count_is_named(monkeypatch):
    monkeypatch.setenv("EARMARK_THREADS", "many")
    with pytest.raises(InputError, match="EARMARK_THREADS"):
        thread_count()
