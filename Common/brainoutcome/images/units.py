"""The unit of a map, from the user's word, its metadata, or the only scale at which its values fit a brain."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from brainoutcome.errors import InputError
from brainoutcome.images.image import Image

ADC_UNIT = "1e-6 mm2/s"
# What one stored unit is worth in ADC_UNIT.
ADC_UNITS = {"m2/s": 1e12, "mm2/s": 1e6} | {f"1e-{power} mm2/s": 10.0 ** (6 - power) for power in (3, 4, 5, 6, 7)}
# The median over a brain, from a large infarct to marked atrophy. It spans less than tenfold, so one unit fits at most.
BRAIN_ADC = (550, 1500)

TMAX_UNITS = {"s": 1.0, "ds": 0.1, "ms": 0.001}
_TMAX_SPELLINGS = {"sec": "s", "second": "s", "seconds": "s", "tenths": "ds", "0.1 s": "ds", "milliseconds": "ms"}


def adc_in_standard_unit(adc: Image, brain: np.ndarray) -> tuple[Image, str]:
    """The map in 1e-6 mm2/s, and the unit that it was stored in. `brain` is a mask on its grid."""
    median = float(np.median(_known(adc, brain & (adc.array != 0))))
    for unit, factor in ADC_UNITS.items():
        if BRAIN_ADC[0] <= median * factor <= BRAIN_ADC[1]:
            return _scaled(adc, factor, ADC_UNIT), unit
    raise InputError(
        f"{adc.name}: its median in the brain is {median:.3g}, which is no brain's ADC in any unit (about 0.0008 "
        "mm2/s). Check that it is the ADC map, not the DWI, an exponential ADC or a picture."
    )


def tmax_in_seconds(tmax: Image, brain: np.ndarray, unit: str | None = None) -> tuple[Image, str]:
    """The map in seconds, and the unit that it was stored in. `brain` is a mask on its grid."""
    values = _known(tmax, brain)
    if not (values > 0).any():
        raise InputError(f"{tmax.name}: has no value above 0 in the brain. Check that it is this patient's Tmax map.")
    typical, top = float(np.median(values[values > 0])), float(np.percentile(values, 99.9))
    if unit is not None and _spelt(unit) not in TMAX_UNITS:
        raise InputError(f"--tmax-unit {unit}: is not known. Use s, ds (tenths of a second) or ms.")
    stated = _spelt(tmax.unit if unit is None else unit)
    if stated in TMAX_UNITS:
        factor = TMAX_UNITS[stated]
        if np.median(values) * factor > 20 or values.max() * factor < 0.5:
            raise InputError(
                f"{tmax.name}: read in {stated}, its typical value is {typical * factor:.3g} s, which is no brain's "
                "Tmax. Give the right unit with --tmax-unit (s, ds or ms)."
            )
        return _scaled(tmax, factor, "s"), stated
    fitting = _fitting_tmax_units(values, typical, top)
    if len(fitting) != 1:
        raise InputError(
            f"{tmax.name}: its values (typically {typical:.3g}, up to {top:.3g}) "
            + (f"could be Tmax in {' or '.join(fitting)}" if fitting else "fit no usual unit of Tmax")
            + ". Check that it is the Tmax map, and give its unit with --tmax-unit (s, ds for tenths, or ms)."
        )
    [(found, factor)] = fitting.items()
    return _scaled(tmax, factor, "s"), found


def _fitting_tmax_units(values: np.ndarray, typical: float, top: float) -> Mapping[str, float]:
    """Most of a living brain fills within 6 s, and no series lasts long enough to measure 100 s.

    A unit finer than seconds must also leave delays that a series can resolve, and some slow vessel or tissue.
    """
    median, shortest = np.median(values), np.percentile(values[values > 0], 10)
    return {
        unit: factor
        for unit, factor in TMAX_UNITS.items()
        if median * factor <= 6 and shortest * factor <= 15 and 0.5 <= top * factor <= 100
        if factor == 1 or (typical * factor >= 0.35 and top * factor >= 1.5)
    }


def _spelt(unit: str) -> str:
    word = unit.strip().lower()
    return _TMAX_SPELLINGS.get(word, word)


def _known(image: Image, brain: np.ndarray) -> np.ndarray:
    values = image.array[brain & np.isfinite(image.array)]
    if not values.size:
        raise InputError(f"{image.name}: has no values in the brain. Check that it is this patient's map.")
    return values


def _scaled(image: Image, factor: float, unit: str) -> Image:
    # Rounding to a thousandth keeps a voxel stored at exactly a threshold (60 tenths of a second) at that threshold.
    return replace(image, array=np.round(image.array.astype(float) * factor, 3).astype(np.float32), unit=unit)
