"""Features of arrays in memory: any of them, in any frames, for no more work than they need."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from brainoutcome import progress
from brainoutcome.compiled import cores, in_threads
from brainoutcome.errors import InputError
from brainoutcome.images import Grid, Image, Mask, Series, resample_mask
from brainoutcome.images.resampling import place_mask
from brainoutcome.radiomics.binning import FALLBACK_COUNT, USUAL_WIDTH, usual_width_fits
from brainoutcome.radiomics.filters import filtered
from brainoutcome.radiomics.glcm import glcm_features
from brainoutcome.radiomics.lines import pairs_and_runs
from brainoutcome.radiomics.names import CLASSES
from brainoutcome.radiomics.params import checked
from brainoutcome.radiomics.plan import Plan, feature_names, plan_for
from brainoutcome.radiomics.preparation import Prepared, prepare
from brainoutcome.radiomics.region import Region, steps_within
from brainoutcome.radiomics.settings import Settings
from brainoutcome.radiomics.shape import shape_features
from brainoutcome.radiomics.texture import binned, intensity_features

DEFAULTS = Settings()


@dataclass(frozen=True, eq=False)
class Features:
    """`values` has a row a frame and a column for each of `names`. `settings` has the binning that was used."""

    names: tuple[str, ...]
    values: np.ndarray
    settings: Settings

    def __getitem__(self, name: str) -> np.ndarray:
        return self.values[:, self.names.index(name)]

    def frame(self, index: int = 0) -> dict[str, float]:
        return dict(zip(self.names, self.values[index].tolist(), strict=True))


def compute(
    image: Image | Series, mask: Mask, settings: Settings = DEFAULTS, names: Sequence[str] | None = None
) -> Features:
    """The features that `settings` lists, or just `names`, in every frame."""
    with Scan(image, mask, settings) as scan:
        return scan.features(names)


def compute_pairs(
    image: Image | Series, mask: Mask, settings: Settings, pairs: Iterable[tuple[int, str]]
) -> np.ndarray:
    """The value of each (frame, feature name), equal to that from `compute`."""
    pairs = list(pairs)
    by_frame: dict[int, dict[int, str]] = {}
    for place, (frame, name) in enumerate(pairs):
        by_frame.setdefault(frame, {})[place] = name
    values = np.empty(len(pairs))
    with Scan(image, mask, settings) as scan:
        if absent := [frame for frame in by_frame if not 0 <= frame < len(scan.frames)]:
            raise InputError(f"there is no frame {absent[0]}. The frames are 0 to {len(scan.frames) - 1}.")
        jobs = [(frame, plan_for(tuple(names.values()), settings)) for frame, names in by_frame.items()]
        for names, row in zip(by_frame.values(), scan.run(jobs), strict=True):
            values[list(names)] = row
    return values


def glcm_by_direction(image: Image, mask: Mask, settings: Settings) -> dict[str, np.ndarray]:
    """Each GLCM feature of the unfiltered image in each direction: 13, or 4 with `force_2d`.

    A direction in which no two voxels are neighbours gives NaN.
    """
    with Scan(image, mask, settings) as scan:
        settings, prepared = scan.settings, scan.prepared(0)
        values = prepared.values
        values = values if values.dtype == np.float32 else values.astype(np.float64)
        levels = binned(values.astype(np.float64), values.min(), values.max(), prepared.region, settings)
    reach = tuple(max(settings.distances) * (axis != settings.across) for axis in range(3))
    batches = pairs_and_runs(levels, steps_within(reach, settings.distances), max(prepared.region.mask.shape))
    rows = np.concatenate([glcm_features(pairs, levels.histogram, with_mcc=True) for pairs, _ in batches])
    return dict(zip(CLASSES["glcm"], rows.T, strict=True))


class Scan:
    """Frames under one mask, indexed (frame, k, j, i). Within `with`, errors name the image and the mask."""

    def __init__(self, image: Image | Series, mask: Mask, settings: Settings) -> None:
        self._inputs, self._asked = (image, mask), checked(settings)
        frames, self.grid = image.array if isinstance(image, Series) else image.array[np.newaxis], image.grid
        mask = mask if mask.grid is image.grid else place_mask(mask, image)
        if settings.standard_axes:
            frames, self.grid = _in_standard_axes(frames, self.grid)
            mask = resample_mask(mask, self.grid)
        self.frames = frames.transpose(0, 3, 2, 1)
        self.mask = np.asarray(mask.array.T, bool)
        self.drawn = Region(self.mask, self.grid.spacing_mm[::-1])
        self._last: tuple[int, Prepared] | None = None
        self._shapes: dict[frozenset[str], np.ndarray] = {}

    def __enter__(self) -> "Scan":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, InputError):
            image, mask = self._inputs
            segment = f", segment {mask.segment}" if mask.segment else ""
            raise type(error)(f"{image.name} in {mask.name}{segment}: {error}") from None

    def prepared(self, frame: int) -> Prepared:
        if (last := self._last) is None or last[0] != frame:
            try:
                last = self._last = frame, prepare(self.frames[frame], self.mask, self.drawn, self.grid, self._asked)
            except InputError as error:
                raise type(error)(f"in frame {frame}, {error}" if len(self.frames) > 1 else error) from None
        return last[1]

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """Of the values in the region, over all frames."""
        frames = map(self.prepared, range(len(self.frames)))
        ends = np.array([(frame.values.min(), frame.values.max()) for frame in frames])
        return float(ends.min()), float(ends.max())

    @property
    def settings(self) -> Settings:
        """With a binning, which is one for all frames."""
        if self._asked.bin_width or self._asked.bin_count:
            return self._asked
        if usual_width_fits(*self.extremes):
            return replace(self._asked, bin_width=USUAL_WIDTH)
        # An image type's own width must still win over this count.
        own = tuple((kind, "bin_count", None) for kind, field, _ in self._asked.overrides if field == "bin_width")
        return replace(self._asked, bin_count=FALLBACK_COUNT, overrides=own + self._asked.overrides)

    def features(self, names: Sequence[str] | None = None) -> Features:
        names = feature_names(self._asked) if names is None else tuple(names)
        plan = plan_for(names, self._asked)
        return Features(names, np.array(self.run([(frame, plan) for frame in range(len(self.frames))])), self.settings)

    def run(self, jobs: Sequence[tuple[int, Plan]]) -> list[np.ndarray]:
        """Cores are shared among frames or, for one frame, among its image types or its feature classes."""
        if len(jobs) == 1:
            return [self._features(jobs[0], self.settings, threads=True)]
        features = partial(self._features, settings=self.settings, threads=False)
        rows, batch = [], 5 * cores()
        for start in range(0, len(jobs), batch):
            progress.report(start / len(jobs), "Computing features")
            rows += in_threads(features, jobs[start : start + batch])
        return rows

    def _features(self, job: tuple[int, Plan], settings: Settings, threads: bool) -> np.ndarray:
        prepared, plan = self.prepared(job[0]), job[1]
        row = np.empty(plan.size)

        def fill(image_type: str) -> None:
            own, wanted = settings.of(image_type), plan.wanted[image_type]
            for name, values in filtered(image_type, prepared, own, wanted):
                found = intensity_features(
                    values, prepared.region, wanted[name], own, threads and len(plan.wanted) == 1
                )
                places, columns = plan.places[name]
                row[places] = np.concatenate([found[family] for family in wanted[name]])[columns]

        if threads and len(plan.wanted) > 1 and cores() > 1:
            in_threads(fill, plan.wanted)
        else:
            for image_type in plan.wanted:
                fill(image_type)
        if plan.shape:
            places, columns = plan.places["shape"]
            row[places] = self._shape(prepared, plan.shape)[columns]
        return row

    def _shape(self, prepared: Prepared, wanted: frozenset[str]) -> np.ndarray:
        if prepared.region is not self.drawn:
            return shape_features(prepared.outline, prepared.region.spacing_mm, wanted)
        if wanted not in self._shapes:
            self._shapes[wanted] = shape_features(prepared.outline, prepared.region.spacing_mm, wanted)
        return self._shapes[wanted]


def _in_standard_axes(frames: np.ndarray, grid: Grid) -> tuple[np.ndarray, Grid]:
    from nibabel import orientations

    turn = orientations.ornt_transform(orientations.io_orientation(grid.affine), orientations.axcodes2ornt("LPS"))
    frames = np.moveaxis(orientations.apply_orientation(np.moveaxis(frames, 0, -1), turn), -1, 0)
    return frames, Grid(frames.shape[1:], grid.affine @ orientations.inv_ornt_aff(turn, grid.shape))
