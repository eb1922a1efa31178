"""Motion correction, oSVD and the extended Tofts fit beside their peers, in CPU time; then `dsc` at two sizes.

    python3.12 -m venv ../peers && ../peers/bin/pip install osipy itk-elastix
    python benchmarks/perfusion.py --peers ../peers/bin/python

Peers and our kernels run on one thread. The whole command runs on every core, and is timed by the clock.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.io import loadmat
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from brainoutcome import perfusion
from brainoutcome.images import Series
from brainoutcome.perfusion.deconvolution import deconvolve
from brainoutcome.perfusion.motion import estimate_motion, undo_motion
from brainoutcome.perfusion.tofts import fit_tofts
from brainoutcome.phantoms.dsc import Anatomy, Injection, restless, simulate, stroke_anatomy

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1"}


def peer(python: str, name: str, **inputs: Any) -> dict[str, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "in.npz"), Path(folder, "out.npz")]
        np.savez(files[0], **inputs)
        script = Path(__file__).resolve().with_name("perfusion_peers.py")
        subprocess.run([python, "-P", script, name, *files], env=os.environ | ONE_THREAD, check=True)
        return dict(np.load(files[1]))


def ours(job: Callable[[], Any]) -> tuple[Any, float]:
    """The answer, and the least CPU time of two runs; the first may compile."""
    seconds = []
    with patch.dict(os.environ, ONE_THREAD), threadpool_limits(1):
        for _ in range(2):
            start = time.process_time()
            answer = job()
            seconds.append(time.process_time() - start)
    return answer, min(seconds)


def show(what: str, our_s: float, their_s: float, target: int, errors: str) -> None:
    print(f"{what}: {our_s:.3f} s against {their_s:.3f} s, {their_s / our_s:.0f}x (target {target}x); {errors}")


def motion(python: str, anatomy: Anatomy, series: Series, poses: np.ndarray) -> None:
    def correct() -> np.ndarray:
        undo_motion(series, found := estimate_motion(series))
        return found.matrices

    matrices, cpu_s = ours(correct)
    grid, frames = series.grid, [6, 11, 13, 14, 15, 17, 21, 30, 40, 49]
    indices = np.argwhere(anatomy.cbv > 1)[::500]
    points = np.c_[grid.to_mm(indices), np.ones(len(indices))]
    truth = (points @ poses[frames].transpose(0, 2, 1))[..., :3]  # frame 2 is the unmoved head
    found = (points @ (matrices[frames] @ np.linalg.inv(matrices[2])).transpose(0, 2, 1))[..., :3]
    images = {"reference": series.array[2], "frames": series.array[frames], "spacing_mm": grid.spacing_mm}
    theirs = peer(python, "elastix", **images, points_mm=indices * grid.spacing_mm)
    errors = [
        np.linalg.norm(one - truth, axis=2).mean() for one in (found, grid.to_mm(theirs["points_mm"] / grid.spacing_mm))
    ]
    text = f"mean error {errors[0]:.2f} mm against {errors[1]:.2f} mm"
    show("Motion correction, a frame (itk-elastix)", cpu_s / len(series), float(theirs["cpu_s"]), 10, text)


def osvd(python: str) -> None:
    random = np.random.default_rng(0)
    fine_s, times_s = np.arange(0, 75, 0.05), np.arange(50) * 1.5
    blood = Injection().arterial(fine_s)
    mtt_s, delay_s = np.repeat(np.linspace(3, 12, 20), 1000), random.uniform(0, 12, 20_000)
    tissue = {one: 0.03 * lfilter([1 - np.exp(-0.05 / one)], [1, -np.exp(-0.05 / one)], blood) for one in set(mtt_s)}
    curves = np.array(
        [np.interp(times_s - late, fine_s, tissue[one]) for one, late in zip(mtt_s, delay_s, strict=True)]
    )
    curves += random.normal(0, 0.3, curves.shape)
    arterial = np.interp(times_s, fine_s, blood)
    found, cpu_s = ours(lambda: deconvolve(curves, arterial, 1.5))
    theirs = peer(python, "osvd", curves=curves, arterial=arterial, times_s=times_s)
    flow = [np.median(np.abs(cbf * mtt_s / 180 - 1)) for cbf in (found.cbf, theirs["cbf"])]
    late = [np.median(np.abs(tmax_s - delay_s)) for tmax_s in (found.tmax_s, theirs["tmax_s"])]
    text = f"median error of CBF {flow[0]:.0%} against {flow[1]:.0%}, of Tmax {late[0]:.2f} s against {late[1]:.2f} s"
    show("oSVD, 20,000 voxels (osipy)", cpu_s, float(theirs["cpu_s"]), 2, text)


def tofts(python: str, data: Path) -> None:
    stored = loadmat(data / "glioblastoma_dce" / "TCGA-06-0185-1-curves.mat")
    curves, times_s, plasma = stored["Ct"].T, 60 * stored["t"].ravel(), stored["Cp"].ravel()
    curves = curves[np.isfinite(curves).all(axis=1)]
    found, cpu_s = ours(lambda: fit_tofts(curves, times_s, plasma))
    theirs = peer(python, "tofts", curves=curves, plasma=plasma, times_s=times_s)

    def modelled(ktrans: float, ve: float, vp: float) -> np.ndarray:
        x = max(ktrans / max(ve, 1e-9) * (times_s[1] - times_s[0]) / 60, 1e-9)
        newest = 1 + np.expm1(-x) / x
        return ve * lfilter([newest, -np.expm1(-x) - newest], [1, -np.exp(-x)], plasma) + vp * plasma

    fitted = np.array([modelled(*row) for row in np.nan_to_num([theirs[key] for key in ("Ktrans", "ve", "vp")]).T])
    errors = [np.median(((one - curves) ** 2).sum(axis=1)) for one in (found.fitted, fitted)]
    text = f"median squared error {errors[0]:.4f} against {errors[1]:.4f} mM²"
    show("Extended Tofts, TCGA-06-0185-1 (osipy, which fits no delay)", cpu_s, float(theirs["cpu_s"]), 50, text)


def whole(series: Series) -> None:
    """Ten times the size is the same head in finer voxels."""
    large = series.array.repeat(2, axis=1).repeat(2, axis=2)[..., np.arange(48) * 19 // 48]
    large += np.random.default_rng(0).standard_normal(large.shape, np.float32) * 10
    affine = series.grid.affine @ np.diag([0.5, 0.5, 19 / 48, 1])
    perfusion.dsc(series).report()
    for scan in (series, replace(series, array=large, grid=replace(series.grid, shape=large.shape[1:], affine=affine))):
        start = time.perf_counter()
        result = perfusion.dsc(scan)
        maps_s = time.perf_counter() - start
        with tempfile.TemporaryDirectory() as folder:
            result.save(Path(folder, "out"))
        saved_s = time.perf_counter() - start
        tracemalloc.start()
        perfusion.dsc(scan)
        peak = (tracemalloc.get_traced_memory()[1] + scan.array.nbytes) / 2**30
        tracemalloc.stop()
        size = " x ".join(map(str, (*scan.grid.shape, len(scan))))
        print(f"dsc, {size}: maps in {maps_s:.1f} s, with files and report {saved_s:.1f} s; {peak:.2f} GiB of arrays")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="the Python that has osipy and itk-elastix; without it, only `dsc` is timed")
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "data")
    options = parser.parse_args()
    anatomy, poses = stroke_anatomy(), restless(50, 2.0)
    series = simulate(anatomy, poses=poses)
    if options.peers:
        motion(options.peers, anatomy, series, poses)
        osvd(options.peers)
        tofts(options.peers, options.data)
    sys.stdout.flush()
    whole(series)


if __name__ == "__main__":
    main()
