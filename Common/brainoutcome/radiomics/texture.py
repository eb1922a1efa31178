"""The six classes of intensity features, for one filtered image in one region."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from brainoutcome.compiled import in_threads
from brainoutcome.radiomics.binning import Levels, bin_edges, grey_levels
from brainoutcome.radiomics.first_order import first_order
from brainoutcome.radiomics.glcm import glcm_features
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
    values = values.astype(np.float64, copy=False)
    if "firstorder" in wanted:
        ordered = np.sort(values)
        ordered = ordered[: ordered.searchsorted(np.inf)]
        extremes = (ordered[0], ordered[-1]) if len(ordered) else (np.nan, np.nan)
    else:
        extremes = np.fmin.reduce(values), np.fmax.reduce(values)
    if not np.isfinite(extremes[1] - extremes[0]):
        return {family: np.full(len(CLASSES[family]), np.nan) for family in wanted}
    found, histogram = {}, _NO_HISTOGRAM
    if wanted.keys() != {"firstorder"} or not wanted["firstorder"].isdisjoint(("Entropy", "Uniformity")):
        levels = binned(values, precision(extremes[0]), precision(extremes[1]), region, settings)
        histogram = levels.histogram
        jobs = [partial(job, levels, region, wanted, settings) for job, given in _JOBS if wanted.keys() & given]
        for part in in_threads(_call, jobs) if threads and len(values) > THREADED_VOXELS else map(_call, jobs):
            found |= part
    if "firstorder" in wanted:
        found["firstorder"] = first_order(ordered, histogram, region.spacing_mm.prod(), settings.voxel_array_shift)
    return found


def binned(values: np.ndarray, low: np.floating, high: np.floating, region: Region, settings: Settings) -> Levels:
    edges = bin_edges(low, high, settings.bin_width, settings.bin_count)
    # Only a filter gives NaN, as the kurtosis of a flat neighbourhood. pyradiomics puts it above the last edge.
    undefined_level = len(edges) - (settings.bin_count is None)
    return grey_levels(values, edges, region.layout(max(settings.distances)), undefined_level)


def _call(job: Callable[[], Found]) -> Found:
    return job()


def _along_lines(levels: Levels, region: Region, wanted: Wanted, settings: Settings) -> Found:
    if settings.distances != (1,) and "glcm" in wanted and "glrlm" in wanted:  # runs know no distance but 1
        pairs_part, runs_part = ({family: wanted[family]} for family in ("glcm", "glrlm"))
        return _along_lines(levels, region, pairs_part, settings) | _along_lines(levels, region, runs_part, settings)
    directions = region.directions(settings.distances if "glcm" in wanted else (1,), settings.across)
    if not len(directions):
        return {family: np.full(len(CLASSES[family]), np.nan) for family in ("glcm", "glrlm")}
    lengths = np.arange(1.0, max(region.mask.shape) + 1)
    batches = pairs_and_runs(levels, directions, len(lengths))
    if settings.weighting_norm:
        batches = iter([_merged(batches, directions, region, settings.weighting_norm)])
    glcm, glrlm = [], []
    for pairs, runs in batches:
        if "glcm" in wanted:
            glcm.append(glcm_features(pairs, levels.histogram, "MCC" in wanted["glcm"]))
        if "glrlm" in wanted:
            glrlm.append(size_features(runs, lengths))
    found = {}
    if glcm:
        rows = np.concatenate(glcm)
        found["glcm"] = _mean(rows, rows[:, 0] > 0)
    if glrlm:
        rows = np.concatenate(glrlm)
        # A direction in which every run is one voxel long counts only if some line in it meets two voxels.
        kept = (rows[:, -1] < 1) | bool(settings.weighting_norm)
        for index in (~kept).nonzero()[0]:
            kept[index] = region.has_line(directions[index])
        found["glrlm"] = _mean(rows, kept)
    return found


def _mean(rows: np.ndarray, kept: np.ndarray) -> np.ndarray:
    rows = rows[kept]
    return rows.sum(axis=0) / (len(rows) or np.nan)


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
        "gldm": size_features(dependence[np.newaxis], np.arange(1.0, dependence.shape[1] + 1))[0, :14],
        "ngtdm": ngtdm_features(differences, levels.histogram),
    }


def _in_zones(levels: Levels, region: Region, wanted: Wanted, settings: Settings) -> Found:
    table, sizes = zone_table(levels, region.directions((1,), settings.across))
    return {"glszm": size_features(table[np.newaxis], sizes)[0]}


_JOBS = ((_along_lines, {"glcm", "glrlm"}), (_in_zones, {"glszm"}), (_around_voxels, {"gldm", "ngtdm"}))
