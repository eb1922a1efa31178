"""The stroke phantom, as files to try the module on and as the demo."""

from dataclasses import replace

from brainoutcome.phantoms.stroke import stroke_phantom
from brainoutcome.reports import Report, Table
from brainoutcome.results import PathLike, Result
from brainoutcome.tissue_fate.prediction import predict

PHANTOM_WARNING = "These images are a generated phantom, not a patient."


def sample_data(out: PathLike | None = None) -> Result:
    """The phantom's `dwi`, `adc` and `tmax`, with its true volumes as values."""
    phantom = stroke_phantom()
    truth = {
        "lesion_ml": phantom.lesion.volume_ml,
        "core_ml": phantom.core.volume_ml,
        "hypoperfusion_ml": phantom.hypoperfusion().volume_ml,
    }
    table = Table("True volumes", [(name, f"{volume:.1f}") for name, volume in truth.items()])
    outputs = {"dwi.nii.gz": phantom.dwi, "adc.nii.gz": phantom.adc, "tmax.nii.gz": phantom.tmax}
    report = Report("Stroke phantom", [table], [PHANTOM_WARNING])
    return Result("tissue-fate sample-data", truth, lambda: report, outputs).save(out)


def demo(out: PathLike | None = None) -> Result:
    sample = sample_data()
    result = predict(sample["dwi"], sample["adc"], sample["tmax"])
    return replace(result, outputs={**result.outputs, "input": sample}).warned(first=[PHANTOM_WARNING]).save(out)
