"""Timing, and proof that what was timed was really done."""

import statistics
import time


class NotDone(Exception):
    pass


def expect(what, found, expected):
    if found != expected:
        raise NotDone(f"{what}: expected {expected!r:.300}, found {found!r:.300}")


def timed(function, *args):
    """The seconds that the call took, and its result."""
    began = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - began, result


def mean_time(count, function, *args):
    """The mean seconds of so many calls, and their results."""
    seconds, results = timed(lambda: [function(*args) for _ in range(count)])
    return seconds / count, results


def take_turns(contenders, rounds):
    """Each contender's figures by its name. Every round, another of them goes first."""
    names = list(contenders)
    figures = {name: [] for name in names}
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            figures[name].append(contenders[name]())
    return figures


def medians(contenders, rounds, warm_up=1):
    figures = take_turns(contenders, warm_up + rounds)
    return {name: statistics.median(values[warm_up:]) for name, values in figures.items()}


def percentile(values, percent):
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]
