"""What a viewer needs of a result: its figures as text, its regions' names and colours, and where to look."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from brainoutcome.images import Mask

REGIONS = {
    "aif": {"title": "Arterial voxels", "colour": "#ff3b30"},
    "normal": {"title": "Normal white matter", "colour": "#34c759"},
}


def dsc_figures(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [
        ("Tmax > 6 s", f"{values['tmax_over_6s_ml']:.1f} mL"),
        ("No measurable bolus", f"{values['unmeasured_ml']:.1f} mL"),
        ("Largest motion", _motion(values)),
    ]


def dce_figures(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [
        ("Enhancing and well fitted", f"{values['enhancing_ml']:.1f} mL"),
        ("Its median Ktrans", "none" if values["ktrans_median"] is None else f"{values['ktrans_median']:.3f} /min"),
        ("Largest motion", _motion(values)),
    ]


def for_viewer(
    values: Mapping[str, Any], figures: list[tuple[str, str]], masks: Mapping[str, Mask], finding: Mask
) -> dict[str, Any]:
    """The values `summary`, `regions`, `centre_mm` (of `finding`) and `aif_centre_mm`."""
    aif, origin = values["aif"], {"automatic": "automatic", "mask": "marked"}
    if "aif" in masks:
        rows = [(REGIONS["aif"]["title"], f"{aif['voxels']}, {origin[aif['source']]}")]
    else:
        rows = [("Arterial input", aif["source"])]
    if "normal" in masks:
        source = origin[values["white_matter"]["source"]]
        rows.append((REGIONS["normal"]["title"], f"{masks['normal'].volume_ml:.0f} mL, {source}"))
    return {
        "summary": figures + rows,
        "regions": {name: style for name, style in REGIONS.items() if name in masks},
        "centre_mm": _centre_mm(finding),
        "aif_centre_mm": _centre_mm(masks["aif"]) if "aif" in masks else None,
    }


def _centre_mm(mask: Mask) -> np.ndarray:
    """A voxel of the mask near its middle, in the slice that holds most of it. For an empty mask, the grid's centre."""
    indices = np.argwhere(mask.array)
    if not len(indices):
        return mask.grid.centre_mm
    across = indices[:, np.abs(mask.grid.affine[2, :3] / mask.grid.spacing_mm).argmax()]
    points_mm = mask.grid.to_mm(indices[across == np.bincount(across).argmax()])
    return points_mm[np.linalg.norm(points_mm - points_mm.mean(axis=0), axis=1).argmin()].round(3)


def _motion(values: Mapping[str, Any]) -> str:
    return "not measured" if values["motion"] is None else f"{values['motion_max_mm']:.1f} mm"
