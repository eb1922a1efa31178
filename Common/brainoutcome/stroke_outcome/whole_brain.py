"""The paper's three groups of features: dynamic radiomics, static radiomics, and static encoding by Med3D."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from brainoutcome import progress, radiomics
from brainoutcome.images import Source, read_mask, read_series
from brainoutcome.images.timing import read_timing
from brainoutcome.stroke_outcome import names
from brainoutcome.stroke_outcome.cache import Entry, cached, digest_of
from brainoutcome.stroke_outcome.med3d import Encoder, encoder_input
from brainoutcome.stroke_outcome.scans import Scan, read_scan

RADIOMICS = radiomics.Settings(image_types=radiomics.ALL_FILTERS, bin_count=32, standard_axes=True)


@cache
def radiomic_names() -> list[str]:
    each = radiomics.feature_names(RADIOMICS)
    dynamic = [names.dynamic_name(frame, name) for frame in range(names.FRAMES) for name in each]
    return [*names.VOXEL, *dynamic, *(f"static_{name}" for name in each)]


def all_features(scan: Scan, encoders: Sequence[Encoder]) -> dict[str, float]:
    features = dict(zip(radiomic_names(), _radiomics(scan)[0].tolist(), strict=True))
    for encoder in encoders:
        features |= dict(zip(encoder.names, _encoding(encoder, scan).tolist(), strict=True))
    return features


def cached_features(
    dsc: Source, brain: Source | None, frame_s: float | None, encoders: Sequence[Encoder]
) -> tuple[dict[str, float], list[str]]:
    """`all_features` and the scan's warnings. Each encoder has its own entry, so adding one repeats no radiomics."""
    series = read_series(dsc)
    mask = None if brain is None else read_mask(brain, on=series)
    timing = read_timing(series, frame_s)
    content = series.array, series.grid.affine, mask and mask.array, timing.frame_times(), timing.slice_times_s
    key = digest_of(*content, timing.slice_axis, names.SETTINGS, radiomics.to_params(RADIOMICS))
    scan = cache(lambda: read_scan(series, mask, frame_s))

    def encoding(encoder: Encoder) -> Entry:
        return _encoding(encoder, scan()), []

    values, warnings = cached(key, lambda: _radiomics(scan()))
    features = dict(zip(radiomic_names(), values.tolist(), strict=True))
    for encoder in encoders:
        values = cached(digest_of(key, encoder.digest), partial(encoding, encoder))[0]
        features |= dict(zip(encoder.names, values.tolist(), strict=True))
    return features, warnings


def some_features(scan: Scan, wanted: Sequence[str], encoders: Sequence[Encoder]) -> dict[str, float]:
    """Those of `wanted` that come from a series, for no more work than they need."""
    parsed = {name: names.parse(name) for name in wanted}
    pairs = {name: (own.frame, own.name) for name, own in parsed.items() if own.frame is not None}
    features = dict.fromkeys(pairs, np.nan) | scan.voxel
    if acquired := {name: pair for name, pair in pairs.items() if pair[0] < len(scan.series)}:
        values = radiomics.compute_pairs(scan.series, scan.brain, RADIOMICS, acquired.values())
        features |= dict(zip(acquired, values.tolist(), strict=True))
    if static := {name: own.name for name, own in parsed.items() if own.group == names.STATIC}:
        values = radiomics.compute(scan.minip, scan.brain, RADIOMICS, list(static.values())).values[0]
        features |= dict(zip(static, values.tolist(), strict=True))
    for encoder in encoders:
        encoded = zip(encoder.names, _encoding(encoder, scan).tolist(), strict=True)
        features |= {name: value for name, value in encoded if name in parsed}
    return features


def _radiomics(scan: Scan) -> Entry:
    with progress.part(0, 0.95):
        acquired = radiomics.compute(scan.series, scan.brain, RADIOMICS).values
    dynamic = np.pad(acquired, [(0, names.FRAMES - len(acquired)), (0, 0)], constant_values=np.nan)
    static = radiomics.compute(scan.minip, scan.brain, RADIOMICS).values
    return np.concatenate([list(scan.voxel.values()), dynamic.ravel(), static.ravel()]), list(scan.warnings)


def _encoding(encoder: Encoder, scan: Scan) -> np.ndarray:
    return encoder.encode(encoder_input(scan.minip, scan.brain))
