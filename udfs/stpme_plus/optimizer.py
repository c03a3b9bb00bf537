"""Backpropagation. Embeddings learn by Adagrad, and layers by Adam."""

import math
from typing import NamedTuple

import numpy as np

from stpme_db.udfs.jit import Float32s, Int32s, kernel
from stpme_db.udfs.jit.lanes import LANES, aligned_zeros, load, repeat, sqrt, store, total, where_positive
from stpme_db.udfs.stpme_plus.layout import Network
from stpme_db.udfs.stpme_plus.network import empty_layers, forward, multiply

MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.995


def initialize(network: Network) -> None:
    """Give a network of zeros the weights that training starts from. Every output is still 0."""
    random = np.random.default_rng(0)
    for layer in (network.first, network.second):
        layer[:] = random.normal(0, len(layer) ** -0.5, layer.shape)


def copy_of(network: Network) -> Network:
    copy = Network(*(aligned_zeros(*weights.shape) for weights in network))
    copy_into(copy, network)
    return copy


def copy_into(network: Network, source: Network) -> None:
    for to, weights in zip(network, source, strict=True):
        to[:] = weights


class Optimizer:
    """A network in training, with the state of its optimizers."""

    def __init__(self, network: Network, batch: int, penalty: Float32s, decay: float) -> None:
        """`penalty` is each embedding's weight decay at each use, and `decay` is that of the layers."""
        self.network, self.steps = network, 0
        self.activations, self.gradients = empty_layers(network, batch), empty_layers(network, batch)
        self._adams = [_Adam(decay, layer, *(aligned_zeros(*layer.shape) for _ in range(3))) for layer in network[1:]]
        self._transposed = [aligned_zeros(*layer.T.shape) for layer in network[1:]]
        self._adagrad = np.column_stack([np.ones_like(penalty), penalty])

    def forward(self, inputs: Float32s, contexts: Int32s) -> Float32s:
        forward(self.network, inputs, contexts, self.activations)
        return self.activations.last

    def backward(self, inputs: Float32s, contexts: Int32s, layer_rate: float, embedding_rate: float) -> None:
        """Take one step against `gradients.last`, which the caller has filled in since `forward`."""
        self.steps += 1
        rate = layer_rate * math.sqrt(1 - SQUARES_MOMENTUM**self.steps)
        activations, gradients = self.activations, self.gradients
        _step_layer(self._adams[2], rate, activations.second, gradients.last, self._transposed[2], gradients.second)
        _step_layer(self._adams[1], rate, activations.first, gradients.second, self._transposed[1], gradients.first)
        _step_layer(self._adams[0], rate, inputs, gradients.first, self._transposed[0], gradients.first[:0])
        _step_embeddings(self.network.embeddings, self._adagrad, embedding_rate, contexts, gradients.first)


class _Adam(NamedTuple):
    decay: float
    weights: Float32s
    gradients: Float32s
    mean: Float32s
    mean_square: Float32s


@kernel
def _step_layer(
    adam: _Adam, rate: float, inputs: Float32s, gradients: Float32s, transposed: Float32s, gradients_below: Float32s
) -> None:
    """Pass the gradients down through a layer and the ReLU below it, then move its weights."""
    weights = adam.weights
    for i in range(len(transposed)):
        for j in range(len(weights)):
            transposed[i, j] = weights[j, i]
    multiply(gradients, False, transposed, -math.inf, gradients_below)
    for example in range(len(gradients_below)):
        for unit in range(0, len(weights), LANES):
            passed = where_positive(load(inputs, example, unit), load(gradients_below, example, unit))
            store(gradients_below, example, unit, passed)
    multiply(inputs, True, gradients, -math.inf, adam.gradients)
    for i in range(len(weights)):
        for j in range(0, len(transposed), LANES):
            gradient = load(adam.gradients, i, j) + 1e-12  # or an idle unit's means sink to slow, subnormal numbers
            mean = MOMENTUM * load(adam.mean, i, j) + (1 - MOMENTUM) * gradient
            square = SQUARES_MOMENTUM * load(adam.mean_square, i, j) + (1 - SQUARES_MOMENTUM) * gradient * gradient
            store(adam.mean, i, j, mean)
            store(adam.mean_square, i, j, square)
            step = rate * mean / (sqrt(square) + 1e-6)
            store(weights, i, j, load(weights, i, j) * (1 - rate * adam.decay) - step)


@kernel
def _step_embeddings(embeddings: Float32s, state: Float32s, rate: float, contexts: Int32s, gradients: Float32s) -> None:
    """`state` has, for each embedding, the sum of its squared gradients so far and its `penalty`."""
    width = embeddings.shape[1]
    for example in range(len(contexts)):
        squares = repeat(0)
        for unit in range(0, width, LANES):
            squares += load(gradients, example, unit) * load(gradients, example, unit)
        mean_square = total(squares) / np.float32(width)
        for i in range(contexts.shape[1]):
            row = contexts[example, i] & len(embeddings) - 1
            state[row, 0] += mean_square
            step = np.float32(rate) / np.sqrt(state[row, 0])
            kept = np.float32(1) / (np.float32(1) + step * state[row, 1])
            for unit in range(0, width, LANES):
                store(embeddings, row, unit, load(embeddings, row, unit) * kept - load(gradients, example, unit) * step)
