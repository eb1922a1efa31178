"""TissueFate against expert masks, on brains with no lesion, and on inserted lesions of known extent.

python benchmarks/tissue_fate_accuracy.py DATA [HEALTHY_DIFFUSION_SERIES ...]
"""

import sys
from pathlib import Path

import numpy as np

from brainoutcome.images import Mask, read_mask
from brainoutcome.images.diffusion import Diffusion, read_diffusion
from brainoutcome.phantoms.inserted import STAGES, with_lesion, without_lesion
from brainoutcome.tissue_fate import predict

LESIONS_A_STAGE = 16
SEED = 11


def score(scan: Diffusion, truth: Mask) -> tuple[float, float, float]:
    """The lesion's Dice, the true core and the core found."""
    result = predict(scan.dwi, scan.adc)
    found = result["lesion"].array
    dice = 2 * (found & truth.array).sum() / (found.sum() + truth.array.sum())
    return dice, Mask(truth.array & (scan.adc.array < 620), truth.grid).volume_ml, result.values["core_ml"]


def main(data: Path, healthy: list[Path]) -> None:
    hosts = {}
    for case in sorted((data / "isles22").iterdir()):
        scan = read_diffusion(case / "dwi.nii.gz", case / "adc.nii.gz")
        expert = read_mask(case / "msk.nii.gz", on=scan.dwi)
        dice, true_ml, found_ml = score(scan, expert)
        print(f"{case.name}: Dice {dice:.2f}, core {found_ml:.1f} mL against {true_ml:.1f} mL")
        hosts[f"{case.name} without its lesion"] = without_lesion(scan, expert)
    hosts |= {str(path): read_diffusion(path) for path in healthy}
    for name, host in hosts.items():
        print(f"{name}: {predict(host.dwi, host.adc).values['lesion_ml']:.1f} mL")

    paths = sorted((data / "soop" / "lesions").iterdir())
    shapes = (
        read_mask(paths[index], allow_empty=True) for index in np.random.default_rng(SEED).permutation(len(paths))
    )
    for stage in STAGES:
        rows: list[tuple[float, float, float]] = []
        while len(rows) < LESIONS_A_STAGE:
            scan, truth = with_lesion(list(hosts.values())[len(rows) % len(hosts)], next(shapes), stage, len(rows))
            if truth.volume_ml >= 0.5:
                rows.append(score(scan, truth))
        dices, true, found = np.array(rows).T
        close = np.abs(found - true) <= np.maximum(2, 0.15 * true)
        print(
            f"inserted, {stage}: median Dice {np.median(dices):.2f}, missed {np.sum(dices == 0)}, core within 2 mL or "
            f"15 % in {close.sum()} of {len(rows)}, "
            f"core error from {min(found - true):+.1f} to {max(found - true):+.1f} mL"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(path) for path in sys.argv[2:]])
