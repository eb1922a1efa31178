"""The stationary wavelet transform, in the region's box alone, equal to PyWavelets' to the last bit."""

import itertools
import math
from collections.abc import Collection, Iterator
from functools import cache

import numpy as np

from brainoutcome.radiomics.kernels import kernel
from brainoutcome.radiomics.region import BLOCK, Region
from brainoutcome.radiomics.settings import Settings


def bands(settings: Settings) -> dict[str, str]:
    """Each band's name, and its path: low or high pass along one axis after another, level after level."""
    low = "L" * len(_axes(settings))
    named = {}
    for level in range(settings.wavelet_levels):
        prefix, before = f"wavelet{level + 1 if level else ''}", low * (settings.wavelet_start_level + level)
        for letters in list(map("".join, itertools.product("LH", repeat=len(low))))[1:]:
            named[f"{prefix}-{letters}"] = before + letters
    return named | {f"{prefix}-{low}": before + low}


def wavelet_values(
    image: np.ndarray, region: Region, settings: Settings, names: Collection[str]
) -> Iterator[tuple[str, np.ndarray]]:
    precision = np.float32 if image.dtype == np.float32 else np.float64
    taps, axes = _taps(settings.wavelet, precision), _axes(settings)
    reach = len(taps["L"]) // 2 * (settings.wavelet_start_level + settings.wavelet_levels)
    margins = [reach * (axis in axes) for axis in range(3)]
    block, overhangs = image, []
    for axis, (side, margin, size) in enumerate(zip(region.box, margins, image.shape, strict=True)):
        # The image repeats, after its first plane is appended to make the length even.
        period = size + size % 2
        places = np.arange(side.start - margin, side.stop + margin) % period
        block = block.take(places % size, axis)
        overhangs.append(places + len(taps["L"]) // 2 - period)
    inner = tuple(slice(margin, size - margin) for margin, size in zip(margins, block.shape, strict=True))
    wanted = {path: name for name, path in bands(settings).items() if name in names}

    def descend(band: np.ndarray, path: str) -> Iterator[tuple[str, np.ndarray]]:
        if path in wanted:
            yield wanted[path], band[inner][region.mask]
        axis = axes[len(path) % len(axes)]
        for letter in "LH":
            if any(other.startswith(path + letter) for other in wanted):
                yield from descend(_filtered(band, taps[letter], axis, overhangs[axis]), path + letter)

    return descend(np.ascontiguousarray(block, precision), "")


def _filtered(band: np.ndarray, taps: np.ndarray, axis: int, overhangs: np.ndarray) -> np.ndarray:
    out, half = np.empty_like(band), len(taps) // 2
    _convolve(band.ravel(), taps, math.prod(band.shape[axis + 1 :]), out.ravel())
    # PyWavelets adds the taps that hang over the image's end in reverse, which changes the last bit.
    planes = band.swapaxes(0, axis)
    for plane in half + np.flatnonzero(overhangs[half:-half] >= 2):
        order = [*range(overhangs[plane], -1, -1), *range(overhangs[plane] + 1, len(taps))]
        out.swapaxes(0, axis)[plane] = sum(taps[tap] * planes[plane + half - tap] for tap in order)
    return out


def _axes(settings: Settings) -> list[int]:
    return [axis for axis in (2, 1, 0) if axis != settings.across]


@cache
def _taps(wavelet: str, precision: type) -> dict[str, np.ndarray]:
    """From the response to an impulse, since PyWavelets' single-precision taps are not its double ones rounded."""
    import pywt

    impulse = np.zeros(pywt.Wavelet(wavelet).dec_len, precision)
    impulse[len(impulse) // 2] = 1
    return dict(zip("LH", pywt.swt(impulse, wavelet, level=1)[0], strict=True))


@kernel
def _convolve(source: np.ndarray, taps: np.ndarray, stride: int, out: np.ndarray) -> None:
    """Where the taps would leave the array, in its margin, the result is 0."""
    reach = taps.size // 2 * stride
    for t in range(reach):
        out[t] = out[out.size - 1 - t] = 0
    for start in range(reach, source.size - reach, BLOCK):
        span = min(BLOCK, source.size - reach - start)
        total = out[start:]
        for t in range(span):
            total[t] = 0
        for tap in range(0, taps.size, 2):
            one, two = source[start + reach - tap * stride :], source[start + reach - (tap + 1) * stride :]
            a, b = taps[tap], taps[tap + 1]
            for t in range(span):
                total[t] = total[t] + a * one[t] + b * two[t]
