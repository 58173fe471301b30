"""Times as people and subtitles write them."""

import re

from earmark.errors import InputError

#: A year. A time past this is a slip, and could overflow where it is turned into samples.
MAX_TIME_SECONDS = 365 * 86400
_TIME = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,6}):)?(\d{1,9}(?:[.,]\d*)?(?:[eE][+-]?\d{1,2})?)")


def parse_time(text: str) -> float:
    """Seconds from 75, 1:15, 0:01:15.5 or 00:01:15,500."""
    if not (match := _TIME.fullmatch(text.strip())):
        raise InputError(f"{text!r} is not a time; write seconds, M:SS or H:MM:SS.")
    hours, minutes, seconds = match.groups("0")
    return 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))


def parse_range(text: str) -> tuple[float, float]:
    """Seconds from START-END. Leaving out an end means the recording's own."""
    start, dash, end = text.replace("\N{EN DASH}", "-").partition("-")
    if not dash:
        raise InputError(f"{text!r} is not a time range; write START-END, such as 1:05-1:30.")
    return parse_time(start.strip() or "0"), parse_time(end) if end.strip() else float("inf")


def clock(seconds: float, decimal_mark: str = ".") -> str:
    """HH:MM:SS.mmm."""
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return (
        f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{decimal_mark}{milliseconds:03}"
    )
