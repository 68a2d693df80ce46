"""Text for a terminal."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from unicodedata import combining, east_asian_width


def printable(value: object) -> str:
    """One line in which escape sequences, line breaks and direction marks are spelt out, so that none of them acts."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in str(value))


def paragraph(text: str, indent: str = "") -> Iterator[str]:
    """Every line is indented, so that users' text can't pass for a line of the report."""
    return (indent + printable(line) for line in text.rstrip("\n").split("\n"))


def moment(value: datetime) -> str:
    return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S}Z"


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def queue_name(queue: str) -> str:
    return queue or "(default)"


def table(rows: Iterable[Sequence[object]], header: Sequence[str] = (), indent: str = "") -> Iterator[str]:
    lines = [[_cell(value) for value in row] for row in rows]
    if header:
        lines.insert(0, [title.upper() for title in header])
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        yield indent + "  ".join(cells).rstrip()


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return moment(value)
    return "-" if value is None else printable(value)


def _width(text: str) -> int:
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in text if not combining(char))
