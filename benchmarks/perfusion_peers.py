"""Runs one peer for perfusion.py, in an environment with osipy and itk-elastix: PEER INPUT.npz OUTPUT.npz."""

import sys
import time
from typing import Any

import numpy as np


def elastix(given: Any) -> dict[str, Any]:
    """The default rigid parameter map, frame by frame, with the resampled image that it always returns."""
    import itk

    def image(array: np.ndarray) -> Any:
        converted = itk.image_from_array(np.ascontiguousarray(array.T))
        converted.SetSpacing(given["spacing_mm"].tolist())
        return converted

    parameters = itk.ParameterObject.New()
    parameters.AddParameterMap(parameters.GetDefaultParameterMap("rigid"))
    fixed, found, seconds = image(given["reference"]), [], []
    for frame in given["frames"]:
        start = time.process_time()
        transform = itk.elastix_registration_method(fixed, image(frame), parameter_object=parameters)[1]
        seconds.append(time.process_time() - start)
        fields = transform.GetParameterMap(0)
        euler = itk.Euler3DTransform[itk.D].New()
        euler.SetCenter([float(value) for value in fields["CenterOfRotationPoint"]])
        values = [float(value) for value in fields["TransformParameters"]]
        euler.SetRotation(*values[:3])
        euler.SetTranslation(values[3:])
        found.append([list(euler.TransformPoint(point.tolist())) for point in given["points_mm"]])
    return {"cpu_s": np.median(seconds), "points_mm": found}


def osvd(given: Any) -> dict[str, Any]:
    from osipy.dsc.deconvolution.svd import deconvolve_oSVD

    inputs = given["curves"][:, np.newaxis, np.newaxis], given["arterial"], given["times_s"]
    seconds = []
    for _ in range(3):
        start = time.process_time()
        found = deconvolve_oSVD(*inputs)
        seconds.append(time.process_time() - start)
    return {"cpu_s": min(seconds), "cbf": 6000 * found.cbf.ravel(), "tmax_s": found.delay.ravel()}


def tofts(given: Any) -> dict[str, Any]:
    from osipy.dce.fitting import fit_model

    curves = given["curves"][:, np.newaxis, np.newaxis]
    start = time.process_time()
    maps = fit_model("extended_tofts", curves, given["plasma"], given["times_s"]).parameter_maps
    return {"cpu_s": time.process_time() - start, **{key: maps[key].values.ravel() for key in ("Ktrans", "ve", "vp")}}


if __name__ == "__main__":
    np.savez(sys.argv[3], **{"elastix": elastix, "osvd": osvd, "tofts": tofts}[sys.argv[1]](dict(np.load(sys.argv[2]))))
