"""How a method's time and memory grow with the number of items."""

import math
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

from rerank.kernels.blocks import blas_threads
from rerank.testing.subject import Fault, Sample, Subject

_SIZES = (375, 1500, 6000, 24_000)
# The highest powers of N that pass. Time needs room for N log N, and for outgrowing the caches.
_MEMORY_POWER, _TIME_POWER = 1.25, 1.6
_PATIENCE = 0.3  # seconds; a run this long tells enough, and the next size might take minutes


@dataclass(frozen=True)
class _Growth:
    """The costs at two sizes."""

    sizes: tuple[int, ...]
    costs: tuple[float, ...]
    unit: str

    @property
    def power(self) -> float:
        return math.log(self.costs[1] / self.costs[0], self.sizes[1] / self.sizes[0])

    def __str__(self) -> str:
        costs = [f"{cost:,.{cost < 10:d}f} {self.unit}" for cost in self.costs]
        return f"{costs[0]} for {self.sizes[0]:,} items, {costs[1]} for {self.sizes[1]:,}"


def _seconds(subject: Subject, sample: Sample) -> float:
    """Processor time, which other programs disturb less than they do the clock's."""
    with blas_threads():
        start = time.process_time()
        subject.run(sample)
        return max(time.process_time() - start, 1e-4)


def _megabytes(subject: Subject, sample: Sample) -> float:
    """The peak of what Python and NumPy hold. A compiled library's own memory is not seen."""
    tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        with blas_threads():
            subject.run(sample)
        return (tracemalloc.get_traced_memory()[1] - before) / 1e6
    finally:
        if not tracing:
            tracemalloc.stop()


def _climb(
    measure: Callable[[int], float], unit: str, enough: Callable[[_Growth], bool]
) -> _Growth:
    """Measure ever larger sizes, until the last two tell enough."""
    costs = [measure(_SIZES[0])]
    for at, size in enumerate(_SIZES[1:]):
        costs.append(measure(size))
        growth = _Growth(_SIZES[at : at + 2], tuple(costs[-2:]), unit)
        if enough(growth):
            break
    return growth


def memory_growth(subject: Subject) -> str:
    def measure(size: int) -> float:
        return _megabytes(subject, subject.large(size))

    def enough(growth: _Growth) -> bool:
        # One byte for each pair of 6,000 items outweighs any buffer; more might not fit.
        too_large = growth.costs[1] * 4**growth.power > 1000
        return growth.sizes[1] >= 6000 or too_large or time.process_time() > deadline

    subject.run(subject.large(_SIZES[0]))  # what loads or compiles on first use is no part of it
    deadline = time.process_time() + 10  # the next size would keep a slow method for a minute
    growth = _climb(measure, "MB", enough)
    if growth.power > _MEMORY_POWER:
        raise Fault(
            f"{growth}: it grows as N^{growth.power:.1f}.\n"
            "Hold nothing of items × items, such as to_distances() or .toarray(). A sparse a @ b "
            "fills up too, once an item is in every list: use sampled_product or top_product."
        )
    return str(growth)


def time_growth(subject: Subject) -> str:
    def measure(size: int) -> float:
        return 1000 * _seconds(subject, subject.large(size))

    def enough(growth: _Growth) -> bool:
        # In the smallest collection, wide neighbourhoods are cut short, which looks like growth.
        return growth.costs[1] > 1000 * _PATIENCE * (10 if growth.sizes[0] == _SIZES[0] else 1)

    subject.run(subject.large(_SIZES[0]))
    growth = _climb(measure, "ms", enough)
    if subject.method.quadratic:
        return f"{growth}; declared quadratic"
    if growth.power > _TIME_POWER:  # once more, in case something else was to blame
        growth = _Growth(
            growth.sizes, tuple(map(min, growth.costs, map(measure, growth.sizes))), "ms"
        )
    if growth.power > _TIME_POWER and growth.costs[1] > 1000 * _PATIENCE:
        raise Fault(
            f"{growth}: it grows as N^{growth.power:.1f}.\n"
            "For each query, look at its own list and its items' lists, and never at all items. "
            "If the method has to, declare quadratic=True."
        )
    return str(growth)
