"""The names of features, which say what to compute: so a model needs nothing else to ask for its own."""

import re
from typing import NamedTuple

FRAMES = 50
FRAME_S = 1.5
ARRIVAL_FRAME = 14  # the bolus reaches the brain exactly here, in every patient

# On the card and in the cache's keys. Whatever changes a value must change this.
SETTINGS = {"DSC features": "version 1: 50 frames of 1.5 s, bolus at frame 14, baseline 100, 32 bins"}
LESION_SETTINGS = {"lesion features": "version 1: log(1 + mL) around a mirrored 20 mm grid in MNI space"}

DYNAMIC, STATIC, TABLE = "dynamic", "static", "table"
# Texture depends on these, so they travel with the features. They are never learned from.
VOXEL = {"scan_pixel_mm": "The pixel size", "scan_slice_mm": "The slice spacing"}
CLINICAL = ("age", "nihss")
VOLUME = "lesion_log_ml"
LOCATION = "lesion_near_"
STARTER = "starter"
TASK_NAME = "stroke-outcome"

_PATTERN = re.compile(r"dynamic_t(\d\d)_(.+)|static_(.+_.+_.+)|(med3d\d\d)-([0-9a-f]{12})_(\d{4})")


class Feature(NamedTuple):
    """`group` is "dynamic", "static", an encoder such as "med3d18", or "table" for any other column."""

    group: str
    name: str
    frame: int | None = None
    digest: str = ""  # the start of the SHA-256 of an encoder's weights


def parse(name: str) -> Feature:
    match = _PATTERN.fullmatch(name)
    if match is None or int(match[1] or 0) >= FRAMES:
        return Feature(TABLE, name)
    if match[1]:
        return Feature(DYNAMIC, match[2], int(match[1]))
    return Feature(STATIC, match[3]) if match[3] else Feature(match[4], match[6], digest=match[5])


def dynamic_name(frame: int, feature: str) -> str:
    return f"dynamic_t{frame:02d}_{feature}"


def is_lesion(name: str) -> bool:
    return name == VOLUME or name.startswith(LOCATION)


def is_encoder(group: str) -> bool:
    return group.startswith("med3d")


def seconds_after_arrival(frame: int) -> float:
    return (frame - ARRIVAL_FRAME) * FRAME_S


def group_title(group: str) -> str:
    titles = {DYNAMIC: "Dynamic radiomics", STATIC: "Static radiomics", TABLE: "Other columns"}
    return titles.get(group) or f"Med3D ResNet-{group.removeprefix('med3d')}"


def is_whole_brain(name: str) -> bool:
    return parse(name).group != TABLE
