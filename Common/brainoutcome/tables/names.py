"""Column names, matched as a person would match them."""

import re
import unicodedata
from collections.abc import Sequence


def clean_name(name: str) -> str:
    """`name` on one line, with plain brackets and no stray spaces."""
    text = " ".join(unicodedata.normalize("NFKC", name).split())
    return re.sub(r"(?<=[(\[]) | (?=[)\]])", "", text)


def name_key(name: str) -> str:
    """What is left of `name` without case, spaces, brackets, hyphens and underscores."""
    return re.sub(r"[\s_\-()\[\]*:]", "", unicodedata.normalize("NFKC", name).casefold())


def name_words(name: str) -> list[str]:
    """The lower-case words and numbers of `name`: "PatientID_2" has patient, id and 2."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def split_name(name: str) -> tuple[str, str]:
    """The name proper, and the remark in brackets that ends it: "Age (years)" gives Age and years."""
    match = re.fullmatch(r"(.+?) ?[(\[](.*)[)\]]", clean_name(name))
    return (match[1], match[2]) if match else (name, "")


def find_name(wanted: str, names: Sequence[str]) -> str | None:
    """The one of `names` that `wanted` means. A remark in brackets may be absent from either, but never differ."""
    if wanted in names:
        return wanted
    key = name_key(wanted)
    stem, remark = split_name(wanted)
    found = [name for name in names if name_key(name) == key]
    if not found and remark:
        found = [name for name in names if name_key(name) == name_key(stem)]
    elif not found:
        found = [name for name in names if name_key(split_name(name)[0]) == key]
    return found[0] if len(found) == 1 else None
