"""From one patient's files to the features and readings of each lesion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from brainoutcome import progress
from brainoutcome.errors import InputError
from brainoutcome.images import Image, Mask, morphology, read_image, resample_mask
from brainoutcome.pseudoprogression import readings
from brainoutcome.pseudoprogression.lesions import Lesion, read_lesions
from brainoutcome.pseudoprogression.maps import PerfusionMap, Scans, read_map
from brainoutcome.pseudoprogression.names import MAPS, SERIES
from brainoutcome.pseudoprogression.texture import map_features

HISTOGRAM_BINS = 32


@dataclass(frozen=True, eq=False)
class Measured:
    """One lesion. `values` is its part of `result.json`, and each of `regions` is on a part of its map's grid."""

    lesion: Lesion
    features: Mapping[str, float]
    values: Mapping[str, Any]
    regions: Mapping[str, Mask]
    warnings: Sequence[str]

    @property
    def measurements(self) -> dict[str, float]:
        spots = {f"hot_spot_{name}": self.values[name]["hot_spot"] for name in MAPS if name in self.values}
        return {"voi_ml": self.values["voi_ml"], **spots}


@dataclass(frozen=True, eq=False)
class Patient:
    t1: Image | None
    maps: Mapping[str, PerfusionMap]
    lesions: Sequence[Measured]

    @property
    def warnings(self) -> list[str]:
        notes = [own.warnings for own in self.maps.values()] + [own.warnings for own in self.lesions]
        return list(dict.fromkeys(note for own in notes for note in own))


def require_maps(scans: Scans, needed: Sequence[str], who: str) -> None:
    for name in needed:
        if name not in scans.maps:
            raise InputError(f"No {MAPS[name]} map is given, and {who} needs one. Give {name} or {SERIES[name]}.")


def measure(scans: Scans, maps: Sequence[str], one_lesion: bool = False) -> Patient:
    if scans.voi is None or not maps:
        raise InputError("A patient needs --voi and a map: --ktrans, --rcbv or both, or the series --dce or --dsc.")
    lesions = read_lesions(scans.voi, scans.segment, scans.exclude, scans.normal)
    if one_lesion and len(lesions) > 1:
        segments = ", ".join(lesion.drawn.segment for lesion in lesions[:12])
        raise InputError(f"{scans.voi}: holds several lesions ({segments}). Give each a row, and a `segment` column.")
    t1 = None if scans.t1 is None else read_image(scans.t1)
    found = {}
    for done, name in enumerate(maps):
        with progress.part(0.9 * done / len(maps), 0.9 * (done + 1) / len(maps)):
            progress.report(0, f"Reading {MAPS[name]}")
            found[name] = read_map(name, scans, t1, lesions)
    progress.report(0.9, "Computing features")
    return Patient(t1, found, [_measure_lesion(lesion, found, named=len(lesions) > 1) for lesion in lesions])


def _measure_lesion(lesion: Lesion, maps: Mapping[str, PerfusionMap], named: bool) -> Measured:
    subject = f"segment {lesion.drawn.segment}" if named else "the lesion"
    values: dict[str, Any] = {"segment": lesion.drawn.segment, "voi_ml": lesion.volume_ml, "tumour_burden": None}
    values["excluded_ml"] = lesion.drawn.volume_ml - values["voi_ml"]
    values["centre_ras_mm"] = lesion.drawn.grid.to_mm(np.argwhere(lesion.drawn.array)).mean(axis=0).round(2).tolist()
    features: dict[str, float] = {}
    regions, warnings = {}, []
    for name, own in maps.items():
        whole = lesion.on(own.image)
        box = morphology.bounding_box(whole.array, whole.grid) if whole.array.any() else (slice(0, 1),) * 3
        image = replace(own.image, array=own.image.array[box], grid=whole.grid.cropped(box))
        region = replace(whole, array=whole.array[box] & np.isfinite(image.array), grid=image.grid)
        texture = map_features(image, region)
        features |= {f"{name}_{key}": value for key, value in texture.items()}
        spots, voxels = readings.hot_spots(image, region.array), image.array[region.array].astype(float)
        regions[f"hot_spots_{name}"] = replace(region, array=spots.voxels)
        counts, edges = np.histogram(voxels, HISTOGRAM_BINS)
        values[name] = {
            "voxels": len(voxels),
            "missing_voxels": (missing := int(whole.array.sum()) - len(voxels)),
            "median": float(np.median(voxels)),
            **{key.removeprefix("histogram_"): value for key, value in texture.items() if key.startswith("histogram")},
            "hot_spot": spots.value,
            "hot_spots": [{"mean": m, "centre_ras_mm": c} for m, c in zip(spots.means, spots.centres_mm, strict=True)],
            "histogram": {"edges": edges, "counts": counts},
        }
        if missing:
            warnings.append(f"{missing} voxels of {subject} have no {MAPS[name]} value, and were left out.")
        if (beyond := _share_beyond(lesion.drawn, own.image)) > 0.02:
            warnings.append(f"{beyond:.0%} of {subject} lies outside the {MAPS[name]} map, and was not measured.")
        if len(spots.means) < readings.HOT_SPOTS:
            warnings.append(f"Only {len(spots.means)} of the four {MAPS[name]} hot spots fit into {subject}.")
        if name == "rcbv" and image.unit == "ratio":
            burden = readings.tumour_burden(image.array, region.array)
            regions |= {f"burden_{key}": replace(region, array=part) for key, part in burden.items()}
            values["tumour_burden"] = {key: part.sum() / len(voxels) for key, part in burden.items()}
    return Measured(lesion, features, values, regions, warnings)


def _share_beyond(drawn: Mask, image: Image) -> float:
    covered = resample_mask(Mask(np.ones(image.grid.shape, bool), image.grid), drawn.grid)
    return 1 - float(covered.array[drawn.array].mean())
