"""Every benchmark, those named, or with `quick` the headlines at a small size. Prints Markdown."""

import os
import platform
import subprocess
import sys
from pathlib import Path

from llvmlite import binding

NAMES = (
    *("bbob", "untidy", "constrained", "discrete", "fronts", "short_fronts", "mixed", "calibration"),
    *("solution_quality", "hpv_front", "panel_trial", "classifiers", "unseen_classes", "honesty", "reliability"),
    *("laws", "noisy_laws", "small_tables", "quantities"),
    *("everyday", "start_up", "classic_ga", "real_valued", "cma_speed", "front_speed", "trees", "table_speed"),
    *("many_islands", "many_islands_discrete", "islands_at_work", "many_workers"),
    *("parallel", "scaling", "large_inputs", "many_runs", "sweeps", "races", "exactness"),
)
QUICK = ("bbob", "everyday", "front_speed", "classic_ga", "start_up")
QUICK_SIZES = {"BENCH_QUICK": "1", "BENCH_SECONDS": "0.5", "BENCH_REPEATS": "1"}

if __name__ == "__main__":
    machine = f"{os.cpu_count()} cores ({binding.get_host_cpu_name()}), {platform.system()}"
    print(f"{machine}, Python {platform.python_version()}", flush=True)
    is_quick = sys.argv[1:] == ["quick"]
    for name in QUICK if is_quick else sys.argv[1:] or NAMES:
        script = Path(__file__).with_name(f"{name}.py")
        subprocess.run([sys.executable, script], check=True, env=os.environ | (QUICK_SIZES if is_quick else {}))
