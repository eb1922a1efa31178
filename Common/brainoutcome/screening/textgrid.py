"""The patient's speech, as marked in a Praat TextGrid."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from brainoutcome.errors import InputError
from brainoutcome.tables import find_name, name_words

MAX_BYTES = 20 * 2**20
# Praat's long and short text formats hold the same quoted strings and free-standing numbers, in the same order.
_TOKEN = re.compile(r'"((?:[^"]|"")*)"|![^\n]*|(?<![^\s=])(-?\d+\.?\d*(?:[eE][-+]?\d+)?)(?!\S)')
_PATIENT = {"patient", "participant", "subject", "par"}
_NOT_PATIENT = {"examiner", "interviewer", "investigator", "inv", "doctor", "clinician", "tester"}
_SILENCE = {"", "sil", "sp", "silent", "silence", "<sil>", "<eps>", "<p:>", "#", "noise"}


class Interval(NamedTuple):
    start_s: float
    end_s: float
    label: str


def patient_intervals(path: Path, tier: str | None = None) -> list[Interval]:
    """The labelled intervals of the patient's tier, without silence and without the examiner's turns."""
    tiers = read_tiers(path)
    name = _patient_tier(list(tiers), tier)
    if name is None:
        raise InputError(
            f"{path}: it is not clear which tier marks the patient's speech: {', '.join(tiers) or 'there is none'}. "
            "Name one with --tier, or in a column `tier`."
        )
    intervals = [own for own in tiers[name] if own.label.casefold() not in _SILENCE]
    # A tier of speakers has few different labels. In a transcript, "doctor" is a word that the patient said.
    if len({own.label.casefold() for own in intervals}) <= 4:
        intervals = [own for own in intervals if own.label.casefold() not in _NOT_PATIENT]
        intervals = [own for own in intervals if own.label.casefold() in _PATIENT] or intervals
    if not intervals:
        raise InputError(f"{path}: tier '{name}' marks no speech. Label the intervals in which the patient speaks.")
    return intervals


def read_tiers(path: Path) -> dict[str, list[Interval]]:
    """The interval tiers, by name."""
    from charset_normalizer import from_bytes

    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Give a Praat TextGrid.") from error
    text = str(from_bytes(content, cp_isolation=["utf_8", "utf_16", "latin_1"], threshold=1.0).best())
    tokens = (match[match.lastindex] for match in _TOKEN.finditer(text) if match.lastindex)
    try:
        return _tiers(tokens)
    except (ValueError, StopIteration) as error:
        raise InputError(f"{path}: is not a whole TextGrid. In Praat, save it again as a text file.") from error


def _tiers(tokens: Iterator[str]) -> dict[str, list[Interval]]:
    _, kind, _, _, count = [next(tokens) for _ in range(5)]
    if kind != "TextGrid":
        raise ValueError(kind)
    tiers: dict[str, list[Interval]] = {}
    for number in range(1, int(count) + 1):
        kind, name, _, _, size = [next(tokens) for _ in range(5)]
        entries = [[next(tokens) for _ in range(3 if kind == "IntervalTier" else 2)] for _ in range(int(size))]
        if kind == "IntervalTier":
            intervals = [Interval(float(start), float(end), label.strip()) for start, end, label in entries]
            tiers[f"{name} {number}" if name in tiers else name] = intervals
    return tiers


def _patient_tier(names: list[str], wanted: str | None) -> str | None:
    if wanted is not None:
        return find_name(wanted, names)
    # A forced aligner writes phones beside words, for the same speech.
    names = [name for name in names if not {"phone", "phones", *_NOT_PATIENT} & set(name_words(name))]
    names = [name for name in names if _PATIENT.intersection(name_words(name))] or names
    return names[0] if len(names) == 1 else None
