"""From feature names to the filters and classes that they need."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from brainoutcome.errors import InputError
from brainoutcome.radiomics.filters import filter_names
from brainoutcome.radiomics.names import CLASSES, usual
from brainoutcome.radiomics.settings import Settings


@dataclass(frozen=True, eq=False)
class Plan:
    size: int
    shape: frozenset[str]
    wanted: dict[str, dict[str, dict[str, frozenset[str]]]]  # by image type, filtered image and class
    # For "shape" and each filtered image: places in the row, and among the values of its wanted classes end to end.
    places: dict[str, tuple[np.ndarray, ...]]


@lru_cache(maxsize=64)
def feature_names(settings: Settings) -> tuple[str, ...]:
    """The columns that `settings` gives, in pyradiomics' order."""
    features = [
        f"{family}_{name}"
        for family, _, only in (entry.partition("_") for entry in settings.features)
        for name in ([only] if only or family not in CLASSES else usual(family))
    ]
    shape = [f"original_{name}" for name in features if name.startswith("shape_")]
    others = [f"{image}_{name}" for image in _images(settings) for name in features if not name.startswith("shape_")]
    return tuple(dict.fromkeys(shape + others))


@lru_cache(maxsize=256)
def plan_for(names: tuple[str, ...], settings: Settings) -> Plan:
    images = _images(settings)
    shape: frozenset[str] = frozenset()
    wanted: dict[str, dict[str, dict[str, frozenset[str]]]] = {}
    places: dict[str, list[tuple[int, int]]] = {}
    for place, name in enumerate(names):
        image, _, rest = name.partition("_")
        family, _, feature = rest.partition("_")
        if feature not in CLASSES.get(family, ()) or image not in (["original"] if family == "shape" else images):
            raise InputError(f"{name!r} is not a feature of these settings. Check its spelling and its image type.")
        column = CLASSES[family].index(feature)
        if family == "shape":
            shape |= {feature}
        else:
            families = wanted.setdefault(images[image], {}).setdefault(image, {})
            families[family] = families.get(family, frozenset()) | {feature}
            column += sum(len(CLASSES[earlier]) for earlier in list(families)[: list(families).index(family)])
        places.setdefault("shape" if family == "shape" else image, []).append((place, column))
    return Plan(len(names), shape, wanted, {key: tuple(np.array(pairs).T.copy()) for key, pairs in places.items()})


def _images(settings: Settings) -> dict[str, str]:
    return {name: kind for kind in settings.image_types for name in filter_names(kind, settings.of(kind))}
