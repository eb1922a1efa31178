"""The image types: each gives the values that one or more filtered images have in the region."""

from collections.abc import Collection, Iterator

import numpy as np

from brainoutcome.errors import InputError
from brainoutcome.radiomics import wavelet
from brainoutcome.radiomics.kernels import kernel
from brainoutcome.radiomics.lbp_2d import lbp_2d_values
from brainoutcome.radiomics.lbp_3d import lbp_3d_names, lbp_3d_values
from brainoutcome.radiomics.preparation import Prepared
from brainoutcome.radiomics.region import Region
from brainoutcome.radiomics.settings import Settings

Filtered = Iterator[tuple[str, np.ndarray]]


def filter_names(image_type: str, settings: Settings) -> list[str]:
    """The first part of the feature names that this image type gives."""
    match image_type:
        case "Wavelet":
            return list(wavelet.bands(settings))
        case "LoG":
            return [f"log-sigma-{str(sigma).replace('.', '-')}-mm-3D" for sigma in settings.sigmas_mm]
        case "LBP2D":
            return ["lbp-2D"]
        case "LBP3D":
            return lbp_3d_names(settings)
    return [image_type.lower()]


def filtered(image_type: str, prepared: Prepared, settings: Settings, names: Collection[str]) -> Filtered:
    """Those of the type's images that are in `names`."""
    match image_type:
        case "Original":
            yield "original", prepared.values
        case "Wavelet":
            yield from wavelet.wavelet_values(prepared.filled, prepared.region, settings, names)
        case "LoG":
            yield from _laplacians(prepared.filled, prepared.region, settings, names)
        case "Gradient":
            yield "gradient", _gradient(prepared.filled, prepared.region, settings)
        case "LBP2D":
            yield "lbp-2D", lbp_2d_values(prepared.filled, prepared.region, settings)
        case "LBP3D":
            yield from lbp_3d_values(prepared.filled, prepared.region, settings, names)
        case _:
            yield image_type.lower(), _pointwise(image_type, prepared.filled, prepared.values)


def _pointwise(image_type: str, image: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each is scaled so that the largest magnitude in the whole image stays as it is."""
    values = values.astype(np.float64, copy=False)
    peak = np.float64(max(float(image.max()), -float(image.min())))
    if peak == 0:
        return np.full_like(values, np.nan)
    match image_type:
        case "Square":
            return (1 / np.sqrt(peak) * values) ** 2
        case "SquareRoot":
            return np.copysign(np.sqrt(np.abs(values) * peak), values)
        case "Logarithm":
            return np.copysign(np.log(np.abs(values) + 1), values) * (peak / np.log(peak + 1))
        case "Exponential":
            with np.errstate(over="ignore"):
                return np.exp(np.log(peak) / peak * values)
    raise InputError(f"{image_type!r} is not an image type.")


def _laplacians(image: np.ndarray, region: Region, settings: Settings, names: Collection[str]) -> Filtered:
    import SimpleITK as sitk

    converted = sitk.GetImageFromArray(image)
    converted.SetSpacing(region.spacing_mm[::-1].tolist())
    for name, sigma_mm in zip(filter_names("LoG", settings), settings.sigmas_mm, strict=True):
        if name not in names:
            continue
        if min(image.shape) < 4 or (image.shape < np.ceil(sigma_mm / region.spacing_mm) + 1).any():
            raise InputError(f"the image is too small for LoG with a sigma of {sigma_mm:g} mm. Leave that one out.")
        yield name, region.values(sitk.GetArrayFromImage(sitk.LaplacianRecursiveGaussian(converted, sigma_mm, True)))


def _gradient(image: np.ndarray, region: Region, settings: Settings) -> np.ndarray:
    layout = region.layout(1)
    block = np.ascontiguousarray(region.surroundings(image, 1, "edge"), np.float64)
    weights = 0.5 / (region.spacing_mm if settings.gradient_use_spacing else np.ones(3))
    magnitudes = np.empty(len(layout.where), np.float32)  # as ITK gives it
    _central_differences(block.ravel(), layout.where, layout.first, layout.strides, weights, magnitudes)
    return magnitudes


@kernel
def _central_differences(
    block: np.ndarray, where: np.ndarray, first: int, strides: np.ndarray, weights: np.ndarray, magnitudes: np.ndarray
) -> None:
    for index in range(where.size):
        voxel, total = first + np.int64(where[index]), 0.0
        for axis in range(2, -1, -1):
            after, before = block[np.uint64(voxel + strides[axis])], block[np.uint64(voxel - strides[axis])]
            total += (weights[axis] * after - weights[axis] * before) ** 2
        magnitudes[index] = np.sqrt(total)
