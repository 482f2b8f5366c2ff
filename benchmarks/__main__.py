"""``python -m benchmarks [NAME ...]``: run each benchmark in a separate process."""

import subprocess
import sys

TIMING_BENCHMARKS = [
    *["analysis", "screens", "plugins", "reports", "commands", "instruments", "sensitivity"],
    *["design_d_optimal", "design_criteria", "design_scale", "design_search", "analysis_scale"],
]
STATISTICAL_STUDIES = [
    *["real_verdicts", "calibration", "scores", "repeats", "design_quality", "power", "pilot"],
    *["prediction", "rounds", "networks", "other_methods", "six_methods"],
]

failed_names = []
for name in sys.argv[1:] or TIMING_BENCHMARKS + STATISTICAL_STUDIES:
    print(f"\n## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
        failed_names.append(name)
sys.exit(f"Did not finish, or missed a target: {', '.join(failed_names)}" if failed_names else 0)
