"""CPU time of the six intensity classes beside Pictologics, from arrays in memory to values, on one thread.

    python benchmarks/radiomics_peers.py PYTHON

PYTHON is the interpreter of an environment (Python 3.12 or later) with `pip install pictologics`. This file runs
there too. MCC is left out, since Pictologics has none. Both get the same arrays and a bin width of 25, take turns, and
are judged by their fastest run after a warm-up. Pictologics gets the arrays already cropped to the mask's box.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PICTOLOGICS_NUM_THREADS"], "1")
os.environ["PICTOLOGICS_DISABLE_WARMUP"] = "1"  # it then compiles only what it needs, in the untimed first run

import numpy as np

CASES = {
    "lesion": ((12, 12, 12), (5.0, 5.0, 4.8)),
    "whole brain": ((96, 112, 24), (47.0, 55.0, 11.0)),
    "large mask": ((156, 180, 140), (77.0, 89.0, 69.5)),
}
TURNS = 3


def fastest_ms(run: Callable[[], object]) -> float:
    run()
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.4:
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def serve_pictologics() -> None:
    """For each path on standard input, print its time and one feature."""
    import numba
    from pictologics.features.intensity import calculate_intensity_features, calculate_intensity_histogram_features
    from pictologics.features.texture import calculate_all_texture_features
    from pictologics.preprocessing import discretise_image

    numba.get_num_threads()  # starts the thread pool, which its cached kernels expect from the warm-up

    def features(image: np.ndarray, mask: np.ndarray, inside: np.ndarray) -> dict[str, float]:
        values = image[inside]
        levels = discretise_image(image, "FBS", mask, bin_width=25, min_val=values.min() // 25 * 25)
        in_mask = levels[inside]
        count = int(in_mask.max())
        found = calculate_intensity_features(values) | calculate_intensity_histogram_features(in_mask, count)
        families = ["glcm", "glrlm", "glszm", "ngtdm", "ngldm"]
        return dict(found | calculate_all_texture_features(levels, mask, count, families=families))

    for line in sys.stdin:
        arrays = np.load(line.strip())
        inputs = arrays["image"].astype(np.float64), arrays["mask"].astype(np.uint8), arrays["mask"]
        check = next(value for name, value in features(*inputs).items() if name.startswith("small_zone_emphasis"))
        print(json.dumps([fastest_ms(lambda: features(*inputs)), check]), flush=True)  # noqa: B023


def main(peer_python: str) -> None:
    from brainoutcome.phantoms.texture import textured_lesion
    from brainoutcome.radiomics import Settings, compute, feature_names

    settings = Settings(bin_width=25)
    names = [name for name in feature_names(settings) if "_shape_" not in name and not name.endswith("MCC")]
    # -P keeps this folder off the peer's path.
    command = [peer_python, "-P", __file__, "--serve"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer,
    ):
        assert peer.stdin and peer.stdout
        print(f"{'':12} {'voxels':>10} {'ours (ms)':>10} {'Pictologics':>12} {'ratio':>6}")
        for title, (shape, radii) in CASES.items():
            image, mask = textured_lesion(shape, radii)
            path = Path(folder) / "case.npz"
            np.savez(path, image=image.array.T, mask=mask.array.T)
            ours, theirs = [], []
            for _ in range(TURNS):
                print(path, file=peer.stdin, flush=True)
                peer_ms, check = json.loads(peer.stdout.readline())
                theirs.append(peer_ms)
                ours.append(fastest_ms(lambda: compute(image, mask, settings, names)))  # noqa: B023
            same = compute(image, mask, settings, names)["original_glszm_SmallAreaEmphasis"]
            np.testing.assert_allclose(same, check, rtol=1e-6, err_msg="the two did not do the same job")
            ratio = min(theirs) / min(ours)
            print(f"{title:12} {mask.array.sum():10,} {min(ours):10.2f} {min(theirs):12.2f} {ratio:6.1f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if sys.argv[1] == "--serve":
        serve_pictologics()
    else:
        main(sys.argv[1])
