"""A network with two hidden layers, whose first also adds up one learned row for each of a trip's contexts.

Rows learn by Adagrad and layers by Adam. Widths are multiples of LANES, except that of the inputs. There are no
biases: one input is always 1.
"""

import math
from typing import NamedTuple

import numpy as np

from stpme_db.udfs.jit import Float32s, Int32s, kernel
from stpme_db.udfs.jit.lanes import (
    LANES,
    aligned_zeros,
    element,
    load,
    maximum,
    repeat,
    sqrt,
    store,
    total,
    where_positive,
)

MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.995


class Network(NamedTuple):
    rows: Float32s  # a power of two of them: a context's hash picks one
    first: Float32s
    second: Float32s
    last: Float32s


class Layers(NamedTuple):
    """For each example, a value for each unit: what it put out, or the slope of the loss there."""

    first: Float32s
    second: Float32s
    last: Float32s


def new_network(rows: int, inputs: int, first: int, second: int, outputs: int) -> Network:
    """Untrained weights. Every output starts at 0."""
    network = Network(*map(aligned_zeros, (rows, inputs, first, second), (first, first, second, outputs)))
    random = np.random.default_rng(0)
    for layer in (network.first, network.second):
        layer[:] = random.normal(0, len(layer) ** -0.5, layer.shape)
    return network


def copy_of(network: Network) -> Network:
    copy = Network(*(aligned_zeros(*weights.shape) for weights in network))
    for to, weights in zip(copy, network, strict=True):
        to[:] = weights
    return copy


def empty_layers(network: Network, size: int) -> Layers:
    return Layers(*(aligned_zeros(size, layer.shape[1]) for layer in network[1:]))


def run(network: Network, inputs: Float32s, contexts: Int32s) -> Float32s:
    """The outputs for some examples."""
    layers = empty_layers(network, len(inputs))
    forward(network, inputs, contexts, layers)
    return layers.last


@kernel
def forward(network: Network, inputs: Float32s, contexts: Int32s, layers: Layers) -> None:
    """Fill in a row of each layer for each example; the layers may have more."""
    size = len(inputs)
    first, second, outputs = layers.first[:size], layers.second[:size], layers.last[:size]
    multiply(inputs, False, network.first, -math.inf, first)
    for example in range(size):
        for unit in range(0, first.shape[1], LANES):
            sums = load(first, example, unit)
            for i in range(contexts.shape[1]):
                sums += load(network.rows, contexts[example, i] & len(network.rows) - 1, unit)
            store(first, example, unit, maximum(sums, 0))
    multiply(first, False, network.second, 0.0, second)
    multiply(second, False, network.last, -math.inf, outputs)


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


class Learner:
    """A network in training, with what its optimisers remember."""

    def __init__(self, network: Network, batch: int, shrink: Float32s, decay: float) -> None:
        """`shrink` is, for each row, the slope of the penalty on its size at each use; `decay` is the layers'."""
        self.network, self.steps = network, 0
        self.outputs, self.slopes = empty_layers(network, batch), empty_layers(network, batch)
        self._adams = [_Adam(decay, layer, *(aligned_zeros(*layer.shape) for _ in range(3))) for layer in network[1:]]
        self._turned = [aligned_zeros(*layer.T.shape) for layer in network[1:]]
        self._rows = np.column_stack([np.ones_like(shrink), shrink])

    def forward(self, inputs: Float32s, contexts: Int32s) -> Float32s:
        forward(self.network, inputs, contexts, self.outputs)
        return self.outputs.last

    def backward(self, inputs: Float32s, contexts: Int32s, layer_rate: float, row_rate: float) -> None:
        """Take one step against `slopes.last`, which the caller has filled in since `forward`."""
        self.steps += 1
        rate = layer_rate * math.sqrt(1 - SQUARES_MOMENTUM**self.steps)
        outputs, slopes = self.outputs, self.slopes
        _step_layer(self._adams[2], rate, outputs.second, slopes.last, self._turned[2], slopes.second)
        _step_layer(self._adams[1], rate, outputs.first, slopes.second, self._turned[1], slopes.first)
        _step_layer(self._adams[0], rate, inputs, slopes.first, self._turned[0], slopes.first[:0])
        _step_rows(self.network.rows, self._rows, row_rate, contexts, slopes.first)


class _Adam(NamedTuple):
    decay: float
    weights: Float32s
    slopes: Float32s
    mean: Float32s
    mean_square: Float32s


@kernel
def _step_layer(
    adam: _Adam, rate: float, inputs: Float32s, slopes: Float32s, turned: Float32s, slopes_below: Float32s
) -> None:
    """Pass the slopes down through a layer and the ReLU below it, then move its weights."""
    weights = adam.weights
    for i in range(len(turned)):
        for j in range(len(weights)):
            turned[i, j] = weights[j, i]
    multiply(slopes, False, turned, -math.inf, slopes_below)
    for example in range(len(slopes_below)):
        for unit in range(0, len(weights), LANES):
            passed = where_positive(load(inputs, example, unit), load(slopes_below, example, unit))
            store(slopes_below, example, unit, passed)
    multiply(inputs, True, slopes, -math.inf, adam.slopes)
    for i in range(len(weights)):
        for j in range(0, len(turned), LANES):
            slope = load(adam.slopes, i, j) + 1e-12  # or an idle unit's means sink to slow, subnormal numbers
            mean = MOMENTUM * load(adam.mean, i, j) + (1 - MOMENTUM) * slope
            square = SQUARES_MOMENTUM * load(adam.mean_square, i, j) + (1 - SQUARES_MOMENTUM) * slope * slope
            store(adam.mean, i, j, mean)
            store(adam.mean_square, i, j, square)
            step = rate * mean / (sqrt(square) + 1e-6)
            store(weights, i, j, load(weights, i, j) * (1 - rate * adam.decay) - step)


@kernel
def _step_rows(rows: Float32s, state: Float32s, rate: float, contexts: Int32s, slopes: Float32s) -> None:
    """`state` has, for each row, the sum of its squared slopes so far and its `shrink`."""
    width = rows.shape[1]
    for example in range(len(contexts)):
        squares = repeat(0)
        for unit in range(0, width, LANES):
            squares += load(slopes, example, unit) * load(slopes, example, unit)
        mean_square = total(squares) / np.float32(width)
        for i in range(contexts.shape[1]):
            row = contexts[example, i] & len(rows) - 1
            state[row, 0] += mean_square
            step = np.float32(rate) / np.sqrt(state[row, 0])
            kept = np.float32(1) / (np.float32(1) + step * state[row, 1])
            for unit in range(0, width, LANES):
                store(rows, row, unit, load(rows, row, unit) * kept - load(slopes, example, unit) * step)
