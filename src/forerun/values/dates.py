"""Conversion between Python dates and JavaScript timestamps, in a session's time zone."""

from datetime import UTC, date, datetime, time, timedelta, tzinfo

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def load_timezone(name: str) -> tzinfo:
    """Return the zone with the IANA name `name`."""
    if name == "UTC":
        return UTC
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, TypeError, OSError:
        raise ValueError(f'timezone must be an IANA name such as "Europe/Oslo", not {name!r}') from None


def to_timestamp(value: date, timezone: str) -> int:
    """Return milliseconds since the epoch. A naive datetime is local to `timezone`, and a date is midnight there."""
    instant = value if isinstance(value, datetime) else datetime.combine(value, time())
    if instant.utcoffset() is None:
        instant = datetime.combine(instant, instant.time(), load_timezone(timezone))
    return (instant - _EPOCH) // _MILLISECOND


def from_timestamp(milliseconds: int, timezone: str) -> datetime:
    """Return an aware datetime in `timezone`."""
    instant = _EPOCH + milliseconds * _MILLISECOND
    try:
        return instant.astimezone(load_timezone(timezone))
    except OverflowError:  # The local date is outside the years 1 to 9999.
        return instant


def to_calendar_date(instant: datetime, timezone: str) -> date | None:
    """Return the date that `instant` denotes, or None if it has a time of day.

    `new Date(2027, 2, 1)` is local midnight and `new Date("2027-03-01")` is midnight UTC. Both denote March 1.
    """
    candidates = [instant]
    if instant.tzinfo:
        candidates += [instant.astimezone(load_timezone(timezone)), instant.astimezone(UTC)]
    return next((candidate.date() for candidate in candidates if candidate.time() == time()), None)
