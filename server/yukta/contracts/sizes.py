"""Sizes in bytes, as people write them. The command line uses it, so it imports nothing heavy."""

import re

_UNIT_BYTES = {"T": 2**40, "G": 2**30, "M": 2**20, "K": 2**10, "": 1}
# A bare `5M` is refused: it is decimal to Kubernetes, and binary to most other programs.
SIZE_PATTERN = r"^([0-9]{1,15}(?:\.[0-9]{1,3})?) ?(?:[Bb]|([KMGTkmgt])(?:[Bb]|[Ii][Bb]?))?$"
_MOST_GB = 2**20


def parse_size(value: object, least: int = 1, most_gb: int = _MOST_GB) -> int:
    match = re.fullmatch(SIZE_PATTERN, str(value).strip())
    if not match or ("." in match[1] and not match[2]):
        raise ValueError(f"{str(value)[:40]!r} is not a size: write it as 4096, 512KB, 4MB or 4Mi")
    size_bytes = round(float(match[1]) * _UNIT_BYTES[(match[2] or "").upper()])
    if not least <= size_bytes <= most_gb * _UNIT_BYTES["G"]:
        raise ValueError(f"{value} is out of range: a size is from {least}B to {most_gb}GB")
    return size_bytes


def format_size(size_bytes: int) -> str:
    """Exactly, in the largest unit that allows it."""
    unit = next(unit for unit, each in _UNIT_BYTES.items() if size_bytes % each == 0)
    return f"{size_bytes // _UNIT_BYTES[unit]}{unit}i" if size_bytes and unit else str(size_bytes)


def about_size(size_bytes: int) -> str:
    unit = next((unit for unit, each in _UNIT_BYTES.items() if size_bytes >= each), "")
    return f"{size_bytes / _UNIT_BYTES[unit]:.1f} {unit}iB" if unit else f"{size_bytes} B"


def parse_size_limit(value: object) -> int:
    size_bytes = parse_size(value, least=0)
    if 0 < size_bytes < _UNIT_BYTES["K"]:
        raise ValueError(f"{value} is only {size_bytes} bytes: give a unit, as in 512Mi, or 0 for none")
    return size_bytes
