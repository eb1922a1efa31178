"""The features of a generated tumour."""

from dataclasses import replace

from brainoutcome.phantoms.texture import textured_lesion
from brainoutcome.radiomics.extraction import extract
from brainoutcome.results import PathLike, Result, check_folder

WARNING = "These features come from a generated phantom, not a patient."


def demo(out: PathLike | None = None) -> Result:
    check_folder(out, "radiomics")
    result = extract(*textured_lesion())
    warnings = [WARNING, *result.values["warnings"]]
    report = replace(result.report(), warnings=warnings)
    return replace(result, values=result.values | {"warnings": warnings}, report=lambda: report).save(out)
