"""Treated gliomas whose two classes differ in the grain of their perfusion maps, and in nothing else."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from brainoutcome.images import Grid, Image, Mask
from brainoutcome.phantoms.head import Head, Triple, axial_grid, head

CLASSES = ("progression", "pseudoprogression")
CENTRE_MM: Triple = (30, -18, 14)
RADII_MM: Triple = (19, 21, 17)
_CORE = 0.35  # of the radius
# The spread of the share of a lesion's variation that is fine grained, and its mean in each class.
_FINE_SPREAD, _FINE = 0.07, (0.6, 0.35)


@dataclass(frozen=True, eq=False)
class Glioma:
    """`voi` includes the `necrosis`. Both are on the grid of `t1`."""

    t1: Image
    ktrans: Image
    rcbv: Image
    voi: Mask
    necrosis: Mask


def glioma_phantom(pseudoprogression: bool = False, seed: int = 0, moved: np.ndarray | None = None) -> Glioma:
    """A whole head. `moved` is how it moved after the T1 and before the maps, which their headers do not show."""
    still = head(axial_grid((112, 136, 32), (1.5, 1.5, 4.0)))
    scanned = head(axial_grid((84, 102, 28), (2.0, 2.0, 4.0)), moved)
    return _patient(still, scanned, pseudoprogression, np.random.default_rng(seed), RADII_MM)


def glioma_cohort(patients: int = 40, share: float = 0.4, seed: int = 0) -> list[tuple[Glioma, str]]:
    """Each patient and class, with images of the lesion's surroundings alone. `share` have pseudoprogression."""
    grid = axial_grid((28, 30, 11), (2.0, 2.0, 4.0))
    affine = grid.affine.copy()
    affine[:3, 3] += CENTRE_MM
    near = head(Grid(grid.shape, affine))
    random = np.random.default_rng(seed)
    return [
        (_patient(near, near, event, random, tuple(RADII_MM * random.uniform(0.8, 1.1, 3))), CLASSES[event])
        for event in random.permutation(np.arange(patients) < share * patients).tolist()
    ]


def _patient(still: Head, scanned: Head, event: bool, random: np.random.Generator, radii_mm: Triple) -> Glioma:
    def image(patient: Head, tissue: np.ndarray, rim: np.ndarray | float, core: float, noise: float) -> np.ndarray:
        reach = patient.ellipsoid(CENTRE_MM, radii_mm)
        values = np.select([reach < _CORE, reach < 1], [core, rim], tissue)
        return np.abs(values + random.normal(0, noise, reach.shape) * (values > 0)).astype(np.float32)

    def rim(level: float) -> np.ndarray:
        """Values spread evenly whatever the grain, around a level that varies between patients."""
        fine = np.clip(random.normal(_FINE[event], _FINE_SPREAD), 0, 1)
        white, coarse = random.standard_normal((2, *scanned.grid.shape))
        coarse = ndimage.gaussian_filter(coarse, (1.2, 1.2, 0), mode="wrap")
        field = np.sqrt(fine) * white + np.sqrt(1 - fine) * coarse / coarse.std()
        return level * random.lognormal(0, 0.3) * (0.3 + 1.4 * special.ndtr(field))

    t1 = image(still, still.signal(620, 480, 150, 850), 1050.0, 300, 15)
    ktrans = image(scanned, scanned.signal(0.002, 0.004, 0, 0.06), rim(0.12), 0.005, 0.002)
    rcbv = image(scanned, scanned.signal(1, 2, 0.1), rim(1.7), 0.15, 0.08)
    reach = still.ellipsoid(CENTRE_MM, radii_mm)
    return Glioma(
        Image(t1, still.grid, "the phantom's T1"),
        Image(ktrans, scanned.grid, "the phantom's Ktrans"),
        Image(rcbv, scanned.grid, "the phantom's rCBV"),
        Mask(reach < 1, still.grid, "the phantom's lesion"),
        Mask(reach < _CORE, still.grid, "the phantom's necrosis"),
    )


def tree_case(seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, their classes and 200 unseen rows, to compare decision trees on. Every third case is full of ties."""
    random = np.random.default_rng(seed)
    rows, features = int(random.integers(40, 300)), int(random.integers(3, 60))
    x = random.normal(size=(rows + 200, features)) + random.normal(size=(rows + 200, 1))
    signal = x[:, 0] - x[:, 1] + x[:, 1] * x[:, 2] / 2 + random.normal(0, random.uniform(0.3, 2), len(x))
    # Binary fractions are the same numbers in text and at any precision.
    steps = 2 if seed % 3 == 0 else 64
    x = np.round(x * steps) / steps
    return x[:rows], (signal[:rows] > np.quantile(signal, random.uniform(0.5, 0.8))).astype(int), x[rows:]
