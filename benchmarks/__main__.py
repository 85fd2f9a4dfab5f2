import os
import platform
import sys
from importlib import import_module

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # for R as well

PARTS = ("robust", "search", "table1", "bootstrap", "schemes", "engine", "report", "files", "peak")

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"There is no benchmark {unknown.pop()}. Choose from: {', '.join(PARTS)}")
print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
for part in sys.argv[1:] or PARTS:
    import_module(f"benchmarks.{part}").main()
