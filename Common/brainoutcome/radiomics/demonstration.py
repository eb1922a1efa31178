"""The features of a generated tumour."""

from brainoutcome.phantoms.texture import textured_lesion
from brainoutcome.radiomics.extraction import extract
from brainoutcome.results import PathLike, Result, check_folder

WARNING = "These features come from a generated phantom, not a patient."


def demo(out: PathLike | None = None) -> Result:
    check_folder(out, "radiomics")
    return extract(*textured_lesion()).warned(first=[WARNING]).save(out)
