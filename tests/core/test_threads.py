from concurrent.futures import ThreadPoolExecutor

import scipy.linalg  # noqa: F401  (It loads the BLAS libraries.)
from threadpoolctl import ThreadpoolController

from smsma_viz.core.threads import serial_blas


def test_blas_is_limited_and_restored_from_any_thread():
    def counts():
        return {each["num_threads"] for each in ThreadpoolController().select(internal_api="openblas").info()}

    def within():
        with serial_blas():
            return counts()

    usual = counts()
    with ThreadPoolExecutor(1) as other:
        assert within() | other.submit(within).result() | within() <= {1}
        (first := serial_blas()).__enter__()
        other.submit(first.__exit__, None, None, None).result()
    assert counts() == usual
