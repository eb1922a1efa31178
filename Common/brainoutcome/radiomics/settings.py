"""What to compute, and how. Defaults and meanings are pyradiomics'."""

from dataclasses import dataclass, field, replace
from typing import Any

ALL_FILTERS = (
    "Original",
    "Wavelet",
    "Square",
    "SquareRoot",
    "Logarithm",
    "Exponential",
    "Gradient",
    "LBP2D",
    "LBP3D",
)


@dataclass(frozen=True)
class Settings:
    """`features` lists classes ("glcm") or single features ("glcm_Contrast").

    With neither `bin_width` nor `bin_count`, the binning is chosen to fit the image. A model must fix one of them.
    With `standard_axes`, voxels are first reordered to run left, posterior and superior, so that no feature depends
    on how a file stores them. Without it, values are pyradiomics' for the file as stored.
    """

    image_types: tuple[str, ...] = ("Original",)
    features: tuple[str, ...] = ("shape", "firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm")
    bin_width: float | None = None
    bin_count: int | None = None
    standard_axes: bool = False
    label: int | None = None
    minimum_dimensions: int = 2
    minimum_size: int = 7  # a region needs more voxels than this

    normalize: bool = False
    normalize_scale: float = 1.0
    remove_outliers: float | None = None
    resampled_spacing_mm: tuple[float, ...] | None = None
    interpolator: str | None = "sitkBSpline"
    pad_distance: int = 5
    pre_crop: bool = False
    resegment_range: tuple[float, ...] | None = None
    resegment_mode: str = "absolute"
    resegment_shape: bool = False

    force_2d: bool = False
    force_2d_dimension: int = 0
    distances: tuple[int, ...] = (1,)
    weighting_norm: str | None = None
    gldm_a: int = 0
    voxel_array_shift: float = 0

    sigmas_mm: tuple[float, ...] = ()
    wavelet: str = "coif1"
    wavelet_start_level: int = 0
    wavelet_levels: int = 1
    gradient_use_spacing: bool = True
    lbp_2d_radius: float = 1.0
    lbp_2d_samples: int = 8
    lbp_3d_levels: int = 2
    lbp_3d_radius: float = 1.0

    overrides: tuple[tuple[str, str, Any], ...] = ()  # (image type, field, value)

    # Sigmas of 2 and 2.0 are equal but give different feature names, so their settings must not be.
    _spelling: str = field(default="", init=False, repr=False)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, list):
                object.__setattr__(self, name, tuple(value))
        sigmas = [self.sigmas_mm, *(value for _, name, value in self.overrides if name == "sigmas_mm")]
        object.__setattr__(self, "_spelling", repr(sigmas))

    def __hash__(self) -> int:
        """Of a few fields, since plans are looked up by their settings at every call."""
        return hash((self.image_types, self.bin_width, self.bin_count))

    @property
    def across(self) -> int | None:
        """The axis, of slice, row and column, that in-plane texture does not cross."""
        return self.force_2d_dimension if self.force_2d else None

    def of(self, image_type: str) -> "Settings":
        changes = {name: value for kind, name, value in self.overrides if kind == image_type}
        return replace(self, **changes) if changes else self

    def with_binning(self, width: float | None = None, count: int | None = None) -> "Settings":
        """One binning for every image type."""
        kept = tuple(entry for entry in self.overrides if entry[1] not in ("bin_width", "bin_count"))
        return replace(self, bin_width=width, bin_count=count, overrides=kept)
