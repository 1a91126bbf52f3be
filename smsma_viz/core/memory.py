"""How much memory this process may still take, and handing it back between the steps of a long job."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

PROCESS_GROUPS, GROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller: the files of the limit and of the use, and the line of memory.stat with the cache that can be dropped.
GROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def available_memory() -> int:
    """In bytes: the least that the machine, ``ulimit`` and the control groups of a container or a batch job leave."""
    return max(min([psutil.virtual_memory().available, *_left_by_ulimit(), *_left_by_control_groups()]), 0)


def _left_by_ulimit() -> Iterator[int]:
    process = psutil.Process()
    if hasattr(process, "rlimit"):  # elsewhere these limits are absent, or not enforced
        used = process.memory_info()
        for kind, size in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - size


def _left_by_control_groups() -> Iterator[int]:
    for line in PROCESS_GROUPS.read_text().splitlines() if PROCESS_GROUPS.exists() else []:
        _, controller, group = line.split(":", 2)
        if controller not in GROUP_FILES:
            continue
        limit, use, cached = GROUP_FILES[controller]
        own = Path(group.lstrip("/"))
        for folder in (GROUP_ROOT / controller / each for each in (own, *own.parents)):
            with suppress(OSError, ValueError):  # no such group in this container, or no limit: "max"
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield int((folder / limit).read_text()) - int((folder / use).read_text()) + int(counts.get(cached, 0))


def release_freed_memory() -> None:
    """Unless asked, glibc keeps freed buffers of up to 32 MB; at the paper's size they outweigh the study."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
