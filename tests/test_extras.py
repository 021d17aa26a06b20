"""Optional dependencies."""

import subprocess
import sys


def test_import_loads_no_optional_library():
    script = "import sys, mixfit; print(*sorted(sys.modules))"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"sklearn", "matplotlib", "pandas", "dask", "narwhals", "scipy.stats"}
