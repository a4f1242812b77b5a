import os
import subprocess
import sys

SCRIPT = """
from _simdoe.kernels import kernel

@kernel()
def double(x):
    return 2 * x

print(double(21))
"""


def start(*arguments, cwd):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cwd / "cache")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, *arguments], cwd=cwd, env=environment, **pipes)


def test_processes_that_start_together_compile_once_and_say_so(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    processes = [start("script.py", cwd=tmp_path) for _ in range(2)]
    printed = "".join(process.communicate()[0] for process in processes)
    assert (printed.count("42"), printed.count("compiling")) == (2, 1)


def test_kernels_work_where_nothing_can_be_cached(tmp_path):
    assert "42" in start("-c", SCRIPT, cwd=tmp_path).communicate()[0]
