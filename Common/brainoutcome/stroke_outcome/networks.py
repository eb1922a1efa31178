"""The paper's four networks, in numpy: they are so small that torch would spend its time between operations.

Each gives its last hidden layer, and a function from that layer's gradient to those of its weights.
"""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

Weights: TypeAlias = Mapping[str, np.ndarray]
Pass: TypeAlias = tuple[np.ndarray, Callable[[np.ndarray], dict[str, np.ndarray]]]

HIDDEN, CHANNELS, KERNEL, MAX_STEPS = 16, 8, 3, 4
EPOCHS, RATE, DECAY = 60, 0.02, 0.01


def _dense(weights: Weights, rows: np.ndarray, count: int) -> Pass:
    hidden = np.maximum(rows @ weights["in"] + weights["bias"], 0)

    def backward(gradient: np.ndarray) -> dict[str, np.ndarray]:
        gradient = gradient.reshape(hidden.shape) * (hidden > 0)
        return {"in": rows.T @ gradient, "bias": gradient.sum(axis=0)}

    return hidden.reshape(count, -1), backward


def _linear(weights: Weights, x: np.ndarray) -> Pass:
    return _dense(weights, x, len(x))


def _cnn(weights: Weights, x: np.ndarray) -> Pass:
    size = len(weights["in"])
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (size // 2, size // 2)]), size, axis=1)
    return _dense(weights, windows.reshape(-1, size), len(x))


def in_steps(x: np.ndarray, width: int) -> np.ndarray:
    """The features in their order, which for the dynamic ones is that of time, as (step, row, `width`)."""
    padded = np.zeros((len(x), x.shape[1] + -x.shape[1] % width))
    padded[:, : x.shape[1]] = x
    return padded.reshape(len(x), -1, width).swapaxes(0, 1)


def _recurrent_gradients(steps: np.ndarray, states: list[np.ndarray], gates: list[np.ndarray]) -> dict[str, np.ndarray]:
    every = np.concatenate(gates[::-1])
    return {"in": np.concatenate(steps).T @ every, "loop": np.concatenate(states[:-1]).T @ every, "bias": every.sum(0)}


def _rnn(weights: Weights, x: np.ndarray) -> Pass:
    steps, states = in_steps(x, len(weights["in"])), [np.zeros((len(x), len(weights["loop"])))]
    for step in steps:
        states.append(np.tanh(step @ weights["in"] + states[-1] @ weights["loop"] + weights["bias"]))

    def backward(gradient: np.ndarray) -> dict[str, np.ndarray]:
        gates = []
        for state in states[:0:-1]:
            gates.append(gradient * (1 - state**2))
            gradient = gates[-1] @ weights["loop"].T
        return _recurrent_gradients(steps, states, gates)

    return states[-1], backward


def _lstm(weights: Weights, x: np.ndarray) -> Pass:
    steps, states = in_steps(x, len(weights["in"])), [np.zeros((len(x), len(weights["loop"])))]
    cell, kept = states[0], []
    for step in steps:
        sums = step @ weights["in"] + states[-1] @ weights["loop"] + weights["bias"]
        enter, forget, new, leave = sums.reshape(len(x), 4, -1).swapaxes(0, 1)
        enter, forget, new, leave = _sigmoid(enter), _sigmoid(forget), np.tanh(new), _sigmoid(leave)
        before, cell = cell, forget * cell + enter * new
        shown = np.tanh(cell)
        kept.append((enter, forget, new, leave, before, shown))
        states.append(leave * shown)

    def backward(gradient: np.ndarray) -> dict[str, np.ndarray]:
        gates, carried = [], np.zeros_like(gradient)
        for enter, forget, new, leave, before, shown in kept[::-1]:
            carried = carried + gradient * leave * (1 - shown**2)
            parts = [new * enter * (1 - enter), before * forget * (1 - forget), enter * (1 - new**2)]
            gates.append(np.hstack([*(carried * part for part in parts), gradient * shown * leave * (1 - leave)]))
            gradient, carried = gates[-1] @ weights["loop"].T, carried * forget
        return _recurrent_gradients(steps, states, gates)

    return states[-1], backward


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x / 2)


FORWARD: dict[str, Callable[[Weights, np.ndarray], Pass]] = {"linear": _linear, "cnn": _cnn, "rnn": _rnn, "lstm": _lstm}


def initial_weights(architecture: str, features: int, seed: int) -> dict[str, np.ndarray]:
    width = -(-features // MAX_STEPS)
    inputs, units, outputs = {
        "linear": (features, HIDDEN, HIDDEN),
        "cnn": (KERNEL, CHANNELS, CHANNELS * features),
        "rnn": (width, HIDDEN, HIDDEN),
        "lstm": (width, 4 * HIDDEN, HIDDEN),
    }[architecture]
    shapes = {"in": (inputs, units), "out": (outputs,)}
    shapes |= {"loop": (HIDDEN, units)} if architecture in ("rnn", "lstm") else {}
    random = np.random.default_rng(seed)
    weights = {name: random.uniform(-1, 1, shape) / np.sqrt(shape[0]) for name, shape in shapes.items()}
    return weights | {"bias": np.zeros(units), "out_bias": np.zeros(1)}


def gradients(architecture: str, weights: Weights, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    """Of the mean binary cross-entropy."""
    hidden, backward = FORWARD[architecture](weights, x)
    errors = (_sigmoid(hidden @ weights["out"] + weights["out_bias"]) - y) / len(y)
    return backward(np.outer(errors, weights["out"])) | {"out": errors @ hidden, "out_bias": errors.sum(keepdims=True)}


def train_network(architecture: str, x: np.ndarray, y: np.ndarray, seed: int) -> Weights:
    """Adam on the whole training set, with weight decay."""
    weights = initial_weights(architecture, x.shape[1], seed)
    means, squares = ({name: np.zeros_like(own) for name, own in weights.items()} for _ in range(2))
    for epoch in range(1, EPOCHS + 1):
        for name, gradient in gradients(architecture, weights, x, y).items():
            gradient = gradient + DECAY * weights[name]
            means[name] += 0.1 * (gradient - means[name])
            squares[name] += 0.001 * (gradient**2 - squares[name])
            spread = np.sqrt(squares[name] / (1 - 0.999**epoch)) + 1e-8
            weights[name] -= RATE * means[name] / (1 - 0.9**epoch) / spread
    return weights
