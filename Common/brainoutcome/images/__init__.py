"""The only door for images: typed values with their geometry, units and limits."""

from brainoutcome.images.image import Grid, Image, Mask, Series
from brainoutcome.images.reading import Source, read_image, read_mask, read_masks, read_series
from brainoutcome.images.resampling import place_image, resample, resample_mask

__all__ = [
    "Grid",
    "Image",
    "Mask",
    "Series",
    "Source",
    "place_image",
    "read_image",
    "read_mask",
    "read_masks",
    "read_series",
    "resample",
    "resample_mask",
]
