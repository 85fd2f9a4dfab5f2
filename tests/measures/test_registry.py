import subprocess
import sys


def test_the_registry_needs_only_numpy_and_no_config():
    code = "import sys, simstudy.measures.registry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "pyarrow", "pydantic", "simstudy.config"}.intersection(loaded)
