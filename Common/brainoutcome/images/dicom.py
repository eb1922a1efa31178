"""A DICOM folder to arrays, through dcm2niix."""

import itertools
import re
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from brainoutcome.errors import InputError
from brainoutcome.images import limits
from brainoutcome.images.formats import read_file
from brainoutcome.images.image import Series

# dcm2niix reports these, and may still write a volume with a slice missing or misplaced.
_INCOMPLETE = re.compile(
    r"not large enough|Missing images|Interslice distance varies|not divisible by|"
    r"Unable to (?:decode|load|equalize)|Error: (?!Unable to find any DICOM)|DICOM incomplete|Slice positions repeated",
    re.IGNORECASE,
)


def read_folder(folder: Path, name: str) -> Series:
    """The one series in `folder` and its subfolders."""
    import dcm2niix

    _check_size(folder, name)
    with tempfile.TemporaryDirectory(prefix="brainoutcome-") as scratch:
        # "-g i" ignores the user's dcm2niix defaults. Running in the folder keeps its name off the command line.
        command = [dcm2niix.bin, "-g", "i", "-z", "n", "-b", "y", "-f", "%s_%d", "-o", scratch, "."]
        finished = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        written = sorted(Path(scratch).glob("*.nii"))
        # Beside a diffusion series it writes NAME_ADC.nii: the same series plus the scanner's derived volumes.
        written = [path for path in written if path.stem not in {f"{other.stem}_ADC" for other in written}]
        if complaint := next((line for line in finished.stdout.splitlines() if _INCOMPLETE.search(line)), None):
            raise InputError(f"{name}: the DICOM series is incomplete or damaged ({complaint}). Export it again.")
        if not written or finished.returncode:
            raise InputError(f"{name}: holds no DICOM series that can be read. Give the folder of one series.")
        if len(written) > 1:
            found = ", ".join(path.stem for path in written[:8])
            raise InputError(f"{name}: holds {len(written)} series ({found}). Give a folder with only the one to use.")
        return _in_display_units(read_file(written[0], name))


def _in_display_units(series: Series) -> Series:
    """Undo Philips' private scale on diffusion images and computed maps, whose unit the rescale slope defines.

    Other series keep it, since it makes raw signal comparable between series (Chenevert et al., Transl Oncol 7:65).
    """
    fields = series.metadata
    kinds = set(fields.get("ImageType", ()))
    is_raw_signal = "b_values" not in fields and "ORIGINAL" in kinds and kinds.isdisjoint({"ADC", "DIFFUSION"})
    if is_raw_signal or not fields.get("UsePhilipsFloatNotDisplayScaling") or not fields.get("PhilipsScaleSlope"):
        return series
    return replace(series, array=series.array * (fields["PhilipsRescaleSlope"] * fields["PhilipsScaleSlope"]))


def _check_size(folder: Path, name: str) -> None:
    paths = list(itertools.islice(folder.rglob("*"), limits.MAX_DICOM_FILES + 1))
    size = sum(path.stat().st_size for path in paths if path.is_file())
    if len(paths) > limits.MAX_DICOM_FILES or size > limits.MAX_DICOM_BYTES:
        raise InputError(
            f"{name}: is too large; the limit is {limits.MAX_DICOM_FILES:,} files and "
            f"{limits.MAX_DICOM_BYTES // 2**30} GiB. Give the folder of one series."
        )
