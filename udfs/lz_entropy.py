"""The Lempel-Ziv estimate of a sequence's entropy (Eq. 4).

Λ_k is the length of the shortest run from position k that does not lie wholly in the positions before k. Where
the paper is silent: a run that reaches the end counts as one longer than what is left; a sequence of one
item has entropy 0; and a match is looked for at most WINDOW items back, which keeps the time linear.
"""

import math

import numpy as np

from stpme_db.udfs.jit import Floats, Int32s, Ints, kernel

WINDOW = 4096
INVERSE_LOG2 = 1 / np.log2(np.arange(2, WINDOW + 2))  # of 2, 3, 4…


def entropies_of(offsets: Ints, items: Ints) -> Floats:
    """The entropy, in bits, of each sequence `items[offsets[i]:offsets[i + 1]]`."""
    entropies = np.empty(len(offsets) - 1)
    _fill_entropies(offsets, items, new_runs(), entropies)
    return entropies


def new_runs() -> Int32s:
    """Working space for `lz_entropy`."""
    return np.empty(WINDOW + 1, np.int32)


@kernel
def _fill_entropies(offsets: Ints, items: Ints, runs: Int32s, entropies: Floats) -> None:
    for i in range(len(entropies)):
        entropies[i] = lz_entropy(items[offsets[i] : offsets[i + 1]], runs)


@kernel
def lz_entropy(items: Ints, runs: Int32s) -> float:
    """Going backwards, `runs[back]` counts how far the items from k on repeat those from k - back on."""
    for back in range(min(len(items), WINDOW + 1)):
        runs[back] = 0
    total = 0.0
    for k in range(len(items) - 1, 0, -1):
        longest = 0
        for back in range(1, min(k, WINDOW) + 1):
            runs[back] = runs[back] + 1 if items[k] == items[k - back] else 0
            longest = max(longest, min(runs[back], back))
        total += (longest + 1) * (INVERSE_LOG2[k - 1] if k <= WINDOW else 1 / math.log2(k + 1))
    return len(items) / total if total else 0.0
