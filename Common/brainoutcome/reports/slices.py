"""Axial slices with outlines, shown as radiologists read them: the patient's right on the left."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brainoutcome.images import Grid, morphology

TILE_PIXELS = 200
GREYS = ("#000000", "#ffffff")
HEAT = ("#14143c", "#3a1f78", "#9c2a7c", "#ee6a32", "#fff0a0")


@dataclass(frozen=True, eq=False)
class Row:
    """One map between the ends of `window`, with a (region, CSS colour) pair for each outline."""

    label: str
    array: np.ndarray
    window: tuple[float, float]
    outlines: Sequence[tuple[np.ndarray, str]] = ()
    colours: Sequence[str] = GREYS


def spread_slices(region: np.ndarray, count: int) -> list[int]:
    """Up to `count` slices that each stand for an equal share of the region, then their neighbours."""
    areas = region.sum(axis=(0, 1))
    chosen = set(np.searchsorted(np.cumsum(areas), (np.arange(count) + 0.5) / count * areas.sum()).tolist())
    others = sorted(set(range(len(areas))) - chosen, key=lambda k: (areas[k] == 0, min(abs(k - c) for c in chosen)))
    return sorted([*chosen, *others][:count])


def montage(rows: Sequence[Row], grid: Grid, frame: np.ndarray, slices: Sequence[int]) -> bytes:
    """A PNG with a column for each slice, cropped to the region `frame`. `grid` must be canonical."""
    from PIL import Image, ImageColor, ImageDraw, ImageFont
    from scipy import ndimage

    box = morphology.bounding_box(frame, grid, 8)[:2]
    width_mm, height_mm = ((side.stop - side.start) * step for side, step in zip(box, grid.spacing_mm, strict=False))
    size = (TILE_PIXELS, round(TILE_PIXELS * height_mm / width_mm))

    def tile(array: np.ndarray, index: int) -> np.ndarray:
        upright = np.nan_to_num(array[box][::-1, ::-1, index].T.astype(np.float32), nan=0)
        return np.asarray(Image.fromarray(np.ascontiguousarray(upright)).resize(size, Image.Resampling.BILINEAR))

    sheet = Image.new("RGB", (size[0] * len(slices), size[1] * len(rows)))
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for down, row in enumerate(rows):
        stops = np.array([ImageColor.getrgb(colour) for colour in row.colours])
        for across, index in enumerate(slices):
            values = tile(row.array, index)
            pixels = np.dstack([np.interp(values, np.linspace(*row.window, len(stops)), band) for band in stops.T])
            pixels[tile(np.isfinite(row.array[..., index, None]), 0) < 0.5] = 0
            for region, colour in row.outlines:
                inside = tile(region, index) >= 0.5
                pixels[ndimage.binary_dilation(inside, iterations=2) & ~inside] = ImageColor.getrgb(colour)
            sheet.paste(Image.fromarray(pixels.astype(np.uint8)), (across * size[0], down * size[1]))
        draw.text((4, down * size[1] + 2), row.label, "white", font, stroke_width=2, stroke_fill="black")
        for letter, x, anchor in (("R", 4, "ld"), ("L", size[0] - 4, "rd")):
            draw.text((x, (down + 1) * size[1] - 2), letter, "white", font, anchor)
    buffer = io.BytesIO()
    sheet.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()
