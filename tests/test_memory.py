import subprocess
import sys

import pytest

from smsma_viz.core import memory


@pytest.mark.parametrize(
    ("line", "folder", "files"),
    [
        ("0::/job/step", "job", {"memory.max": 5000, "memory.current": 3000, "memory.stat": "inactive_file 400"}),
        (
            "4:memory:/elsewhere",
            "memory",
            {"memory.limit_in_bytes": 5000, "memory.usage_in_bytes": 3000, "memory.stat": "total_inactive_file 400"},
        ),
    ],
)
def test_a_control_group_limits_the_memory(tmp_path, monkeypatch, line, folder, files):
    (tmp_path / folder).mkdir()
    for name, text in files.items():
        (tmp_path / folder / name).write_text(f"{text}\n")
    (tmp_path / "cgroup").write_text(f"{line}\n")
    monkeypatch.setattr(memory, "PROCESS_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "GROUP_ROOT", tmp_path)
    assert memory.available_memory() == 2400


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_ulimit_limits_the_memory():
    code = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29));"
        "from smsma_viz.core.memory import available_memory; print(available_memory())"
    )
    assert 2**27 < int(subprocess.check_output([sys.executable, "-c", code])) < 2**29
