"""Smooths a large array. Each step makes temporaries, which the allocator gets anew from the kernel."""

import os

os.environ["NUMPY_MADVISE_HUGEPAGE"] = "0"
import numpy  # noqa: E402


def smooth(values: numpy.ndarray) -> numpy.ndarray:
    return (values + numpy.roll(values, 1)) * 0.5


field = numpy.ones(5_000_000)
for _ in range(20):
    field = smooth(field)
