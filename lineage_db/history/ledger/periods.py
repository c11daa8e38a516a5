"""When a name or an edge held, for `as_of`."""

from __future__ import annotations

from lineage_db.history.records import Period

#: Every DROP + CREATE interrupts a period. Only this many interruptions are kept, the latest and the
#: longest, so that history does not grow with runs.
_KEPT_INTERRUPTIONS = 3


def is_open(periods: list[Period]) -> bool:
    return bool(periods) and periods[-1]["ended_us"] is None


def end(periods: list[Period], time_us: int) -> None:
    if is_open(periods):
        periods[-1]["ended_us"] = max(time_us, periods[-1]["began_us"])


def begin(periods: list[Period], time_us: int, name: str | None = None, *, resumed: bool = True) -> None:
    """Make sure that a period is open, under `name`."""
    last = periods[-1] if periods else None
    same = last is not None and last.get("name") == name
    if last and same and (last["ended_us"] is None or last["ended_us"] >= time_us):
        last["ended_us"] = None
        return
    end(periods, time_us)
    period = Period(began_us=time_us, ended_us=None, resumed=same and resumed)
    if name is not None:
        period["name"] = name
    periods.append(period)
    older = [index for index in range(1, len(periods) - 1) if periods[index]["resumed"]]
    if len(older) >= _KEPT_INTERRUPTIONS:
        index = min(older, key=lambda i: periods[i]["began_us"] - (periods[i - 1]["ended_us"] or 0))
        periods[index - 1]["ended_us"] = periods.pop(index)["ended_us"]


def forget_after(periods: list[Period], time_us: int) -> None:
    """Cut the periods off at a moment."""
    periods[:] = [period for period in periods if period["began_us"] < time_us]
    if periods and (periods[-1]["ended_us"] or time_us) >= time_us:
        periods[-1]["ended_us"] = time_us
