"""Learn recurring closures, such as Sundays, nights or every August, from which times occur."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from ._calendar import DAY, OPEN_PERIOD, SECOND, WEEK, Ticks, month_of, week_origin, weekday_of
from ._clock import Clock
from ._factor import Codes
from ._times import Times

Mask = NDArray[np.bool_]

# A closed slot occurs at most this share as often as an open one.
RARELY = 0.25
# Times that are missing at random pass for a closure with about this probability.
FALSE_ALARM = 0.005
# Series get their own closures while they have at most this many slots of a cycle between them.
MOST_SLOTS = 2**24


class Closures(NamedTuple):
    clock: Clock  # with the closures that all series share
    own_opens: list[Ticks]  # the open slots of each calendar, the shared one first
    calendars: Codes  # each group's entry in `own_opens`


def learn_closures(times: Times, groups: Codes, codes: Codes, least_gap: int) -> Closures | None:
    """`groups` and `codes` are the rows', in order of group and then time."""
    clock = _always_open(times, least_gap)
    if clock is None:
        return None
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
    return Closures(clock._replace(opens=own_opens[0]), own_opens, calendars)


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
