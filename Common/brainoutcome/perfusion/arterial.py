"""The arterial input: found by clustering curves, or Parker's population curve."""

import numpy as np

from brainoutcome.perfusion.bolus import Bolus

CANDIDATE_SHARE = 0.03
CLUSTERS = 4
MOST_VOXELS = 40
FEWEST_VOXELS = 6
# One unit of each feature: twice the area, a second earlier, and 0.4 of the roughness are worth the same.
SCALES = np.array([np.log(2), -1.0, -np.log(2.5)])


def find_arteries(curves: np.ndarray, times_s: np.ndarray, bolus: Bolus) -> np.ndarray:
    """The rows of `curves` (voxel, frame) that are arterial: large, early and smooth.

    After Mouridsen et al., Magn Reson Med 55:524: cluster by area, first moment and roughness, keep the most arterial
    cluster, and cluster that again.
    """
    frames = np.arange(len(times_s))
    passing = (frames >= bolus.baseline.stop) & (times_s <= bolus.end_s)
    # Area up to the tissue's peak, by when an artery has filled and a vein has hardly begun.
    rising = passing & (frames <= np.searchsorted(times_s, bolus.peak_s))
    # A narrow first pass is rough by nature, so roughness is judged before and after it.
    quiet = np.flatnonzero(~passing[:-1] & ~passing[1:] & (frames[:-1] >= bolus.baseline.start))
    jitter = np.sqrt(((curves[:, quiet + 1] - curves[:, quiet]) ** 2).sum(axis=1) / max(2 * len(quiet), 1))
    # Only the area that noise cannot account for counts.
    area = curves[:, rising].sum(axis=1, dtype=float) - 3 * np.sqrt(rising.sum()) * jitter
    count = min(max(int(CANDIDATE_SHARE * len(curves)), 4 * MOST_VOXELS), np.count_nonzero(area > 0))
    rows = np.argsort(-area, kind="stable")[:count]
    if not count:
        return rows
    chosen = curves[rows].astype(float)
    height = chosen[:, passing].max(axis=1, keepdims=True)
    # Only the upper part of the curve counts, so that neither noise nor recirculation moves the moment.
    upper = (chosen[:, passing] - 0.25 * height).clip(0)
    moment_s = upper @ times_s[passing] / upper.sum(axis=1)
    roughness = jitter[rows] / height[:, 0]
    # No artery peaks before the contrast has arrived.
    moment_s = bolus.arrival_s + np.abs(moment_s - bolus.arrival_s)
    # Coarse frames blur the moment, so that it must count for less.
    moment_s /= max(1.0, np.median(np.diff(times_s)) / 2)
    features = np.column_stack([np.log(area[rows]), moment_s, np.log(roughness + 0.04)]) / SCALES
    # A curve that falls below its baseline is leaking tissue or a moving edge.
    features[:, 2] -= 10 * (-chosen[:, -3:].mean(axis=1) / height[:, 0] - 0.1).clip(0)
    while True:
        best = _best_cluster(features)
        if best.sum() < FEWEST_VOXELS or best.all():
            score = features.sum(axis=1)
            order = np.argsort(-score, kind="stable")[: MOST_VOXELS if best.all() else FEWEST_VOXELS]
            return rows[order[score[order] > np.median(score[order[:3]]) - 1.5]]
        rows, features = rows[best], features[best]
        if len(rows) <= MOST_VOXELS:
            return rows


def with_equals(signal: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`rows`, and the other curves of `signal` (voxel, frame) that differ from their mean by no more than noise.

    Among equally arterial voxels the search prefers those that noise has raised.
    """
    if len(rows) < 2:
        return rows
    typical = signal[rows].mean(axis=0)
    # Differences in time leave out how the chosen voxels truly differ from each other.
    noise = np.median(np.abs(np.diff(signal[rows] - typical))) / (0.6745 * np.sqrt(2))
    peak = int(typical.argmax())
    near = np.flatnonzero(np.abs(signal[:, peak] - typical[peak]) <= min(4 * noise, 0.2 * np.ptp(typical)))
    return np.union1d(rows, near[((signal[near] - typical) ** 2).mean(axis=1) <= 2 * noise**2])


def _best_cluster(features: np.ndarray) -> np.ndarray:
    """k-means from a fixed start: the most arterial point, then each time the point farthest from those taken."""

    def distances(centres: np.ndarray) -> np.ndarray:
        return ((features[:, np.newaxis] - centres) ** 2).sum(axis=2)

    centres = features[[features.sum(axis=1).argmax()]]
    for _ in range(CLUSTERS - 1):
        centres = np.r_[centres, features[[distances(centres).min(axis=1).argmax()]]]
    for _ in range(15):
        labels = distances(centres).argmin(axis=1)
        centres = np.array([features[labels == label].mean(axis=0) for label in np.unique(labels)])
    return distances(centres).argmin(axis=1) == centres.sum(axis=1).argmax()


def parker_blood_mm(since_onset_s: np.ndarray) -> np.ndarray:
    """Whole-blood concentration after 0.1 mmol/kg (Parker et al., Magn Reson Med 56:993, equation 1 and table 1)."""
    minutes = np.maximum(since_onset_s, 0) / 60
    passes = sum(
        area / (width * np.sqrt(2 * np.pi)) * np.exp(-0.5 * ((minutes - centre) / width) ** 2)
        for area, centre, width in ((0.809, 0.17046, 0.0563), (0.330, 0.365, 0.132))
    )
    washout = 1.050 * np.exp(-0.1685 * minutes) / (1 + np.exp(-38.078 * (minutes - 0.483)))
    return np.where(since_onset_s > -1e-9, passes + washout, 0)
