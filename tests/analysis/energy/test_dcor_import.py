import os
import subprocess
import sys

SCRIPT = """
import analysis, numba
decorators = numba.njit, numba.guvectorize
print(analysis.energy_distances([0, 0, 1, 1], list("aabb"))["distance"][0])
assert decorators == (numba.njit, numba.guvectorize)
"""


def test_energy_distances_compile_none_of_dcor(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
    assert float(printed) == 2
    assert not list(tmp_path.glob("dcor*/*.nbc"))
