"""How clearly each voxel shows the bolus, and so how far its Tmax can be believed."""

from dataclasses import dataclass

import numpy as np

from brainoutcome.errors import InputError
from brainoutcome.images import Mask, morphology
from brainoutcome.perfusion.bolus import Bolus
from brainoutcome.perfusion.curves import subset
from brainoutcome.perfusion.denoising import local_median

LATE_S = 6.0
# The bolus' height, in standard deviations of its noise, that is ...
SUGGESTIVE = 1.5  # ... believed where the neighbours show one
SHARED = 3.5  # ... believed of a neighbourhood
CLEAR = 6.0  # ... believed of a voxel alone
MAPPABLE = 10.0  # ... needed in the best quarter of the brain, or white matter and any stroke are lost in noise
EXACT = 60.0  # ... so high that neighbours could add nothing
FLUID_BRIGHTNESS = 1.35  # of the brain's median baseline
NOTABLE_GAP_ML = 10.0
LOW_SHARE, FAINT_SHARE = 0.35, 0.1  # of the brain's median bolus


@dataclass(frozen=True, eq=False)
class Clarity:
    height: np.ndarray  # of the bolus, as a share of the brain's median
    score: np.ndarray  # the height over its noise
    brightness: np.ndarray  # of the baseline, as a share of the brain's median

    @classmethod
    def of(
        cls, curves: np.ndarray, noise: np.ndarray, brightness: np.ndarray, times_s: np.ndarray, bolus: Bolus
    ) -> "Clarity":
        centres_s = bolus.peak_s + np.arange(-3.0, 30.0, 1.5)
        windows = np.exp(-0.5 * ((times_s[:, np.newaxis] - centres_s[centres_s < times_s[-1]]) / 4) ** 2)
        windows /= windows.sum(axis=0)
        height = (curves @ windows.astype(np.float32)).max(axis=1)
        # Where an edge moves, a voxel's own jitter is far above the scanner's noise.
        quiet = np.r_[bolus.baseline.start : bolus.baseline.stop - 2, len(times_s) - 10 : len(times_s) - 2]
        bends = curves[:, quiet] - 2 * curves[:, quiet + 1] + curves[:, quiet + 2]
        noise = np.maximum(noise, 0.8 * np.sqrt((bends**2).mean(axis=1) / 6))
        # The baseline's own error shifts the whole curve.
        spread = np.sqrt((windows**2).sum(axis=0).min() + 1 / (bolus.baseline.stop - bolus.baseline.start))
        return cls(height / max(np.median(height), 1e-9), height / np.maximum(spread * noise, 1e-9), brightness)

    def faint_tissue(self) -> np.ndarray:
        """The voxels that are too noisy to be believed alone, other than fluid, which is bright."""
        return (self.score < CLEAR) & (self.brightness < FLUID_BRIGHTNESS)

    def require_mappable(self, name: str, may_smooth_more: bool) -> None:
        if (score := np.percentile(self.score, 75)) < MAPPABLE:
            raise InputError(
                f"{name}: the bolus is too weak to map (in healthy tissue it is {score:.1f} times the noise, and "
                f"{MAPPABLE:g} is needed). "
                + ("Raise --smoothing-mm." if may_smooth_more else "Check the injection, and repeat the scan.")
            )

    def warnings(self, seen: np.ndarray, pooled: np.ndarray, region: Mask, mapped: Mask) -> list[str]:
        warnings = []
        if pooled.mean() > 0.5:
            warnings.append(
                "The bolus is weak against the noise, so most voxels were pooled with their neighbours. The maps are "
                "coarse, and a small lesion or one with little flow may be missed or come out too small."
            )
        gaps = subset(region, ~seen & (self.brightness < FLUID_BRIGHTNESS), region.name).array & mapped.array
        solid = morphology.large_clusters(morphology.opened(gaps, region.grid, 4), region.grid, NOTABLE_GAP_ML)
        if gap_ml := Mask(solid, region.grid).volume_ml:
            warnings.append(
                f"{gap_ml:.0f} mL that does not look like fluid shows no measurable bolus. It may have almost no "
                "flow, and is not counted in the volume of Tmax > 6 s."
            )
        return warnings

    def steady(self, tmax_s: np.ndarray, region: Mask, radius_mm: float) -> np.ndarray:
        """Tmax with each uncertain value replaced by the median of its neighbours, weighted by their clarity."""
        if radius_mm <= 0:
            return tmax_s
        # The weight is capped, or healthy tissue with its larger bolus would eat into a lesion's rim.
        weights = self.score.clip(0.1, CLEAR) ** 2 * self.brightness.clip(0, 1) ** 2 * self.height.clip(0.01, 0.3)
        return np.where(self.score > EXACT, tmax_s, local_median(tmax_s, weights, region, radius_mm))

    def shows_bolus(
        self, tmax_s: np.ndarray, own_tmax_s: np.ndarray, pooled: np.ndarray, region: Mask, radius_mm: float
    ) -> np.ndarray:
        """Where a bolus rises above the noise. Elsewhere the residue would peak at a random time."""
        seen = self.score > CLEAR
        late = tmax_s > LATE_S
        if radius_mm > 0:
            around = local_median(self.score.clip(0, 2 * CLEAR), np.ones(len(seen)), region, radius_mm)
            # A doubtful voxel may share its neighbours' delay, but is not declared healthy on their word alone.
            seen |= (around > SHARED) & (self.score > np.where(late, SUGGESTIVE, SHARED))
        # Nor is one that has little flow and, taken alone, is late or shows nothing.
        seen &= late | (own_tmax_s <= LATE_S) & ~pooled | (self.height > LOW_SHARE)
        # A faint bolus that comes on time has spilt over from healthy neighbours: so little flow would be late.
        return seen & (self.height > np.where(late, 0.3, 1) * FAINT_SHARE)
