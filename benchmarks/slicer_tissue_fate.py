"""A TissueFate prediction from Slicer, nodes in to nodes out: 192 x 192 x 38, skull in place, Tmax on its own grid.

    SLICER=/path/to/Slicer python benchmarks/slicer_tissue_fate.py

It writes the phantom, then starts Slicer on this same file. The first run installs the private packages into
BRAINOUTCOME_PACKAGES, by default the folder that the tests use.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPEATS = 5
INPUTS = "BRAINOUTCOME_BENCHMARK_INPUTS"
NAMES = ("dwi", "adc", "tmax")


def start_slicer() -> None:
    from brainoutcome.phantoms.head import axial_grid
    from brainoutcome.phantoms.stroke import stroke_phantom

    if "SLICER" not in os.environ:
        sys.exit("Set SLICER to Slicer's launcher.")
    root = Path(__file__).resolve().parents[1]
    phantom = stroke_phantom(axial_grid((192, 192, 38), (1.2, 1.2, 4.0)))
    command = [*(["xvfb-run", "-a"] if shutil.which("xvfb-run") else []), os.environ["SLICER"]]
    command += ["--no-splash", "--no-main-window", "--testing", "--python-script", str(Path(__file__).resolve())]
    command += ["--additional-module-paths", str(root / "Common"), str(root / "TissueFate")]
    with tempfile.TemporaryDirectory() as folder:
        for name in NAMES:
            getattr(phantom, name).save(Path(folder) / f"{name}.nii.gz")
        packages = {"BRAINOUTCOME_PACKAGES": str(Path.home() / ".cache" / "brainoutcome-tests")}
        sys.exit(subprocess.call(command, env={**packages, **os.environ, INPUTS: folder}))


def measure() -> None:
    import slicer
    from TissueFate import TissueFateLogic

    import BrainOutcomeLib
    from BrainOutcomeLib.worker import worker

    BrainOutcomeLib.install()
    nodes = {name: slicer.util.loadVolume(str(Path(os.environ[INPUTS]) / f"{name}.nii.gz")) for name in NAMES}
    seconds, own_cpu_s = [], []
    for _ in range(1 + REPEATS):
        start, cpu = time.perf_counter(), time.process_time()
        result = TissueFateLogic().predict(**nodes)
        seconds.append(time.perf_counter() - start)
        own_cpu_s.append(time.process_time() - cpu)
    print(f"core {result.values['core_ml']:.1f} mL, hypoperfusion {result.values['hypoperfusion_ml']:.1f} mL")
    print(f"cold, with the child's start: {seconds[0]:.2f} s")
    print(f"warm, median of {REPEATS}: {statistics.median(seconds[1:]):.2f} s")
    print(f"of which CPU time in Slicer's own process: {statistics.median(own_cpu_s[1:]):.2f} s")
    if (child := worker().child) and (status := Path(f"/proc/{child.pid}/status")).exists():
        peak_kb = int(status.read_text().partition("VmHWM:")[2].split()[0])
        print(f"peak memory of the child: {peak_kb / 1024:.0f} MB")
    slicer.util.exit(0)


if __name__ == "__main__":
    measure() if INPUTS in os.environ else start_slicer()
