"""The forward pass of a network. Widths are multiples of LANES, except that of the inputs."""

import math
from typing import NamedTuple

from stpme_db.udfs.jit import Float32s, Int32s, inner_kernel, kernel
from stpme_db.udfs.jit.lanes import LANES, aligned_zeros, element, load, maximum, repeat, store
from stpme_db.udfs.stpme_plus.layout import Network


class Layers(NamedTuple):
    """For each example, a value for each unit: its activation, or the gradient of the loss there."""

    first: Float32s
    second: Float32s
    last: Float32s


def empty_layers(network: Network, size: int) -> Layers:
    return Layers(*(aligned_zeros(size, layer.shape[1]) for layer in network[1:]))


def outputs_of(network: Network, inputs: Float32s, contexts: Int32s) -> Float32s:
    layers = empty_layers(network, len(inputs))
    forward(network, inputs, contexts, layers)
    return layers.last


@kernel
def forward(network: Network, inputs: Float32s, contexts: Int32s, layers: Layers) -> None:
    """Fill in a row of each layer for each example; the layers may have more."""
    size, embeddings = len(inputs), network.embeddings
    first, second, outputs = layers.first[:size], layers.second[:size], layers.last[:size]
    multiply(inputs, False, network.first, -math.inf, first)
    for example in range(size):
        for unit in range(0, first.shape[1], LANES):
            sums = load(first, example, unit)
            for i in range(contexts.shape[1]):
                sums += load(embeddings, contexts[example, i] & len(embeddings) - 1, unit)
            store(first, example, unit, maximum(sums, 0))
    multiply(first, False, network.second, 0.0, second)
    multiply(second, False, network.last, -math.inf, outputs)


@inner_kernel
def forward_columns(network: Network, inputs: Float32s, layers: Layers) -> None:
    """`forward` with no contexts, for LANES examples that are the columns of each matrix.

    This computes only as many outputs as `layers.last` has rows.
    """
    multiply(network.first, True, inputs, 0.0, layers.first)
    multiply(network.second, True, layers.first, 0.0, layers.second)
    multiply(network.last, True, layers.second, -math.inf, layers.last)


@kernel
def multiply(left: Float32s, transposed: bool, right: Float32s, floor: float, out: Float32s) -> None:
    """`out = maximum(left @ right, floor)`, four rows at a time; with `transposed`, of `left.T @ right`."""
    down, across = (1, left.shape[1]) if transposed else (left.shape[1], 1)
    last = len(out) - 1
    for column in range(0, out.shape[1], LANES):
        for a in range(0, len(out), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            sum_a, sum_b, sum_c, sum_d = repeat(0), repeat(0), repeat(0), repeat(0)
            for i in range(len(right)):
                lanes = load(right, i, column)
                sum_a += lanes * element(left, a * down + i * across)
                sum_b += lanes * element(left, b * down + i * across)
                sum_c += lanes * element(left, c * down + i * across)
                sum_d += lanes * element(left, d * down + i * across)
            store(out, a, column, maximum(sum_a, floor))
            store(out, b, column, maximum(sum_b, floor))
            store(out, c, column, maximum(sum_c, floor))
            store(out, d, column, maximum(sum_d, floor))
