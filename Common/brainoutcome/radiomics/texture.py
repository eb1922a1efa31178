"""The six classes of intensity features, for one filtered image in one region."""

import math
from collections.abc import Mapping
from functools import cache

import numpy as np

from brainoutcome.compiled import cores, in_threads
from brainoutcome.radiomics.binning import Levels, bin_edges, grey_levels
from brainoutcome.radiomics.first_order import first_order
from brainoutcome.radiomics.glcm import glcm_features
from brainoutcome.radiomics.kernels import kernel
from brainoutcome.radiomics.lines import Batches, pairs_and_runs
from brainoutcome.radiomics.names import CLASSES
from brainoutcome.radiomics.neighbourhood import neighbourhood_tables, ngtdm_features
from brainoutcome.radiomics.region import Region
from brainoutcome.radiomics.settings import Settings
from brainoutcome.radiomics.sizes import size_features
from brainoutcome.radiomics.zones import zone_table

Wanted = Mapping[str, frozenset[str]]  # feature names by class
Found = dict[str, np.ndarray]  # each class's values, in the order of CLASSES
THREADED_VOXELS = 50_000
_NO_HISTOGRAM = np.zeros(0, np.int64)


def intensity_features(values: np.ndarray, region: Region, wanted: Wanted, settings: Settings, threads: bool) -> Found:
    """The classes in `wanted`, from the region's values."""
    precision = np.float32 if values.dtype == np.float32 else np.float64
    known = values = values.astype(np.float64, copy=False)
    low, high = values.item(values.argmin()), values.item(values.argmax())
    if math.isnan(low) and len(known := values[~np.isnan(values)]):
        low, high = float(known.min()), float(known.max())
    if not math.isfinite(high - low):
        return {family: np.full(len(CLASSES[family]), np.nan) for family in wanted}
    found: Found = {}
    histogram = _NO_HISTOGRAM
    if len(wanted) > 1 or "firstorder" not in wanted or not wanted["firstorder"].isdisjoint(("Entropy", "Uniformity")):
        levels = binned(values, precision(low), precision(high), region, settings)
        histogram = levels.histogram
        jobs = [job for job, one, other in _JOBS if one in wanted or other in wanted]
        spread = in_threads if threads and len(values) > THREADED_VOXELS and cores() > 1 else map
        for part in spread(lambda job: job(levels, region, wanted, settings), jobs):
            found |= part
    if "firstorder" in wanted:
        found["firstorder"] = first_order(known, low, high, histogram, region.voxel_mm3, settings.voxel_array_shift)
    return found


def binned(values: np.ndarray, low: np.floating, high: np.floating, region: Region, settings: Settings) -> Levels:
    edges = bin_edges(low, high, settings.bin_width, settings.bin_count)
    return grey_levels(values, edges, region.layout(max(settings.distances)))


def _along_lines(levels: Levels, region: Region, wanted: Wanted, settings: Settings) -> Found:
    if settings.distances != (1,) and "glcm" in wanted and "glrlm" in wanted:  # runs know no distance but 1
        pairs_part, runs_part = ({family: wanted[family]} for family in ("glcm", "glrlm"))
        return _along_lines(levels, region, pairs_part, settings) | _along_lines(levels, region, runs_part, settings)
    directions = region.directions(settings.distances if "glcm" in wanted else (1,), settings.across)
    if not len(directions):
        return {family: np.full(len(CLASSES[family]), np.nan) for family in ("glcm", "glrlm")}
    lengths = _from_one(max(region.mask.shape))
    batches = pairs_and_runs(levels, directions, len(lengths))
    if settings.weighting_norm:
        batches = iter([_merged(batches, directions, region, settings.weighting_norm)])
    glcm, glrlm, done = [], [], 0
    for pairs, runs in batches:
        if "glcm" in wanted:
            glcm.append(glcm_features(pairs, levels.histogram, "MCC" in wanted["glcm"]))
        if "glrlm" in wanted:
            glrlm.append(rows := size_features(runs, lengths))
            # A direction in which all runs are one voxel long counts only if some line in it meets two voxels.
            for index, share in enumerate(rows[:, -1].tolist()):
                lone = share == 1 and not settings.weighting_norm and not pairs[index].any()
                if lone and not region.has_line(directions[done + index]):
                    rows[index] = np.nan
        done += len(runs)
    parts = (("glcm", glcm), ("glrlm", glrlm))
    return {family: _mean(np.concatenate(rows) if len(rows) > 1 else rows[0]) for family, rows in parts if rows}


@kernel
def _mean(rows: np.ndarray) -> np.ndarray:
    """Over the directions that have a value."""
    mean = np.empty(rows.shape[1])
    for column in range(mean.size):
        total = count = 0.0
        for row in range(len(rows)):
            if not math.isnan(rows[row, column]):
                total += rows[row, column]
                count += 1
        mean[column] = total / count
    return mean


def _merged(batches: Batches, directions: np.ndarray, region: Region, norm: str) -> tuple[np.ndarray, np.ndarray]:
    """One matrix of each kind for all directions. Pairs are weighted by exp(-distance^2), and runs by distance."""
    all_pairs = all_runs = np.zeros((1, 1, 1))
    matrices = (one for batch in batches for one in zip(*batch, strict=True))
    for direction, (pairs, runs) in zip(directions, matrices, strict=True):
        order = {"manhattan": 1, "euclidean": 2, "infinity": np.inf}.get(norm)
        distance_mm = float(np.linalg.norm(direction * region.spacing_mm, order))
        all_pairs = all_pairs + pairs * (np.exp(-(distance_mm**2)) if order else 1)
        if runs[:, 1:].any() or region.has_line(direction):
            all_runs = all_runs + runs * (distance_mm if order else 1)
    return all_pairs, all_runs + np.zeros_like(runs)


def _around_voxels(levels: Levels, region: Region, wanted: Wanted, settings: Settings) -> Found:
    directions = region.directions(settings.distances, settings.across)
    dependence, differences = neighbourhood_tables(levels, directions, settings.gldm_a)
    return {
        "gldm": size_features(dependence, _from_one(dependence.shape[2]))[0, :14],
        "ngtdm": ngtdm_features(differences, levels.histogram),
    }


def _in_zones(levels: Levels, region: Region, wanted: Wanted, settings: Settings) -> Found:
    return {"glszm": size_features(*zone_table(levels, region.directions((1,), settings.across)))[0]}


@cache
def _from_one(count: int) -> np.ndarray:
    return np.arange(1.0, count + 1)


_JOBS = ((_along_lines, "glcm", "glrlm"), (_in_zones, "glszm", "glszm"), (_around_voxels, "gldm", "ngtdm"))
