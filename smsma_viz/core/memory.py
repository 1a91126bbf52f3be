"""Hands working memory back to the system between the steps of a long job."""

import ctypes
import platform


def release_freed_memory() -> None:
    """Unless asked, glibc keeps freed buffers of up to 32 MB; at the paper's size they outweigh the study."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
