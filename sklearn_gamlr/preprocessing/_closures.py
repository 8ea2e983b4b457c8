"""Learn recurring closures, such as Sundays, nights or every August, from which times occur."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from ._calendar import DAY, OPEN_PERIOD, SECOND, WEEK, Ticks, month_of, week_origin, weekday_of
from ._clock import Clock, Gaps
from ._factor import Codes
from ._times import Times

Mask = NDArray[np.bool_]

# A closed slot occurs at most this share as often as an open one.
RARELY = 0.25
# Times that are missing at random pass for a closure with about this probability.
FALSE_ALARM = 0.005
# Whole numbers are tried as days of a week, months of a year, and hours of a day or a week.
NUMERIC_CYCLES = 7, 12, 24, 168
# Series get their own closures while they have at most this many slots of a cycle between them.
MOST_SLOTS = 2**24


class Closures(NamedTuple):
    clock: Clock  # with the closures that all series share
    own_opens: Any  # if series differ, the open slots of each calendar, the shared one first
    calendars: Any  # and each group's entry in `own_opens`


def possible_closures(times: Times, groups: Codes, codes: Codes, gaps: Gaps) -> Iterator[Closures]:
    """`groups` and `codes` are the rows', in order of group and then time."""
    if times.wall is None:
        yield from _numeric_closures(times.values)
        return
    clock = _always_open(times, gaps.of(times.wall).min())
    if clock is not None and (found := _date_closures(clock, times, groups, codes)) is not None:
        yield found


def _numeric_closures(values: NDArray[Any]) -> Iterator[Closures]:
    if not (np.abs(values) < 2**36).all() or (values != np.rint(values)).any():
        return
    slots, everyone = (values - values[0]).astype(np.int64), np.zeros(len(values), np.intp)
    for cycle in NUMERIC_CYCLES:
        opens = np.flatnonzero(~_rare_slots(everyone, slots, cycle)[0])
        if 0 < len(opens) < cycle:
            clock = Clock("open number", OPEN_PERIOD, int(values[0]), 1, cycle, opens)
            yield Closures(clock, (), ())


def _date_closures(clock: Clock, times: Times, groups: Codes, codes: Codes) -> Closures | None:
    slots = clock.slots(times.wall)
    distinct = np.unique(slots)
    if len(distinct) < len(slots):
        return None  # An hour repeats as daylight saving ends.
    shared = _closed(clock, np.zeros(len(distinct), np.intp), distinct)[0]
    if clock.kind == "open" and _skips_weekends(times):
        shared[clock.cycle // 7 * 5 :] = True
    masks, calendars = shared[np.newaxis], np.zeros(groups[-1] + 1, np.intp)
    if groups[-1] > 0 and len(calendars) * clock.cycle <= MOST_SLOTS:
        own = _closed(clock, groups, slots[codes]) | shared
        own[own.all(axis=1)] = shared
        masks, calendars = _distinct_masks(shared, own)
    if not masks.any() or shared.all():
        return None
    own_opens = [np.flatnonzero(~mask) for mask in masks]
    clock = clock._replace(opens=own_opens[0])
    return Closures(clock, own_opens, calendars) if len(masks) > 1 else Closures(clock, (), ())


def _always_open(times: Times, least_gap: int) -> Clock | None:
    """A week or a year of equal slots, which every time falls on."""
    assert times.wall is not None
    if least_gap >= 26 * DAY:
        months = month_of(times.wall)
        unit = int(np.gcd.reduce(np.diff(months), initial=12))
        return Clock("open month", OPEN_PERIOD, int(months[0]), unit, 12 // unit)
    unit = int(np.gcd.reduce(np.diff(times.wall), initial=DAY))
    if least_gap >= WEEK or unit % SECOND:
        return None
    return Clock("open", OPEN_PERIOD, week_origin(times.wall[0], unit), unit, WEEK // unit)


def _skips_weekends(times: Times) -> bool:
    assert times.wall is not None
    weeks = (times.wall // DAY + 3) // 7
    return bool(weekday_of(times.wall).max() < 5 and weeks[-1] > weeks[0])


def _closed(clock: Clock, groups: Codes, slots: Ticks) -> Mask:
    """Each group's closed slots. Nights and whole days show sooner than single slots of a week."""
    closed = _rare_slots(groups, slots, clock.cycle)
    if clock.kind == "open" and (per_day := clock.cycle // 7) > 1:
        closed |= np.tile(_rare_slots(groups, slots, per_day), 7)
        days = slots // per_day
        is_first = _starts_a_run(groups, days)
        closed |= _rare_slots(groups[is_first], days[is_first], 7).repeat(per_day, axis=1)
    return closed


def _rare_slots(groups: Codes, slots: Ticks, cycle: int) -> Mask:
    """For each group, the places in a cycle that are too seldom filled to be missing by chance."""
    size, (cycles, within) = groups[-1] + 1, np.divmod(slots, cycle)
    counts = np.bincount(groups * cycle + within, minlength=size * cycle).reshape(size, cycle)
    # A cycle without any rows is an outage, which says nothing about its slots.
    n_cycles = np.bincount(groups[_starts_a_run(groups, cycles)], minlength=size)[:, np.newaxis]
    everyone, places = np.arange(size)[:, np.newaxis], np.arange(cycle)
    first = within[groups.searchsorted(everyone)]
    last = within[groups.searchsorted(everyone, side="right") - 1]
    chances = np.maximum(n_cycles - (places < first) - (places > last), 0)

    rates = counts / np.maximum(chances, 1)
    is_rare = rates <= RARELY * rates.max(axis=1, keepdims=True)
    filled, offered = (np.sum(each, axis=1, where=~is_rare) for each in (counts, chances))
    usual = ((filled + 1) / (offered + 2))[is_rare.nonzero()[0]]
    is_rare[is_rare] = cycle * bdtr(counts[is_rare], chances[is_rare], usual) < FALSE_ALARM
    return is_rare


def _starts_a_run(groups: Codes, values: Ticks) -> Mask:
    return np.append(True, (groups[1:] != groups[:-1]) | (values[1:] != values[:-1]))


def _distinct_masks(shared: Mask, own: Mask) -> tuple[Mask, Codes]:
    places = {shared.tobytes(): 0}
    calendars = np.array([places.setdefault(mask.tobytes(), len(places)) for mask in own])
    return np.array([np.frombuffer(key, bool) for key in places]), calendars
