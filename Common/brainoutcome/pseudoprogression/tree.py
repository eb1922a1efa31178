"""Quinlan's C5.0 tree at its default settings, for numbers without gaps and two classes.

It is grown by gain ratio, pruned by a pessimistic estimate of its errors, and then pruned as a whole.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from brainoutcome.learning.exporting import Nodes, join_trees
from brainoutcome.learning.scorers import Trees
from brainoutcome.pseudoprogression.splits import MIN_CASES, Splitter

CONFIDENCE = 0.25
_DEVIATE = 0.6925  # C5.0's normal deviate for that confidence, which it interpolates from a short table
_SLACK = 0.1  # A simpler tree may be worse by this many errors.

Condition = tuple[int, bool, float]  # feature, whether above, threshold


class Node(NamedTuple):
    """A leaf has no `branches`. Rows at or below `cut` take the first. `estimate` is of errors in as many new cases."""

    rows: np.ndarray
    events: int
    errors: int
    estimate: float
    leaves: int = 1
    feature: int = 0
    cut: float = 0.0
    branches: tuple["Node", ...] = ()


def _leaf(rows: np.ndarray, events: int) -> Node:
    errors = min(events, len(rows) - events)
    return Node(rows, events, errors, _upper_errors(len(rows), errors))


def _fork(rows: np.ndarray, feature: int, cut: float, branches: Iterable[Node]) -> Node:
    low, high = branches
    sums = low.events + high.events, low.errors + high.errors, low.estimate + high.estimate, low.leaves + high.leaves
    return Node(rows, *sums, feature, cut, (low, high))


class Grower:
    """Trees on the first `features` columns of a splitter's training set."""

    def __init__(self, splitter: Splitter, features: int) -> None:
        self._splitter, self._features = splitter, features

    def tree(self) -> Node:
        grown = self._grow(np.arange(len(self._splitter.y)))
        return self._on_seen_values(_prune_globally(self._prune(grown, regrow=True)))

    def _leaf(self, rows: np.ndarray) -> Node:
        return _leaf(rows, int(np.count_nonzero(self._splitter.y[rows])))

    def _parts(self, rows: np.ndarray, feature: int, cut: float) -> tuple[np.ndarray, np.ndarray]:
        above = self._splitter.values[feature][rows] > cut
        return rows[~above], rows[above]

    def _grow(self, rows: np.ndarray) -> Node:
        leaf = self._leaf(rows)
        if leaf.errors <= 0.001 * len(rows) or len(rows) < 2 * MIN_CASES:
            return leaf
        if (test := self._splitter.test(rows, self._features)) is None:
            return leaf
        node = _fork(rows, *test, map(self._grow, self._parts(rows, *test)))
        return node if node.errors < 0.999 * leaf.errors else leaf

    def _refilled(self, node: Node, rows: np.ndarray) -> Node:
        """The same tests, on other rows."""
        if not node.branches:
            return self._leaf(rows)
        branches = map(self._refilled, node.branches, self._parts(rows, node.feature, node.cut))
        return _fork(rows, node.feature, node.cut, branches)

    def _prune(self, node: Node, regrow: bool) -> Node:
        """From the bottom up, a test gives way to a leaf, or to its larger subtree, where that is no worse."""
        if not node.branches:
            return node
        node = _fork(node.rows, node.feature, node.cut, [self._prune(branch, regrow) for branch in node.branches])
        subtrees = [
            branch
            for branch in node.branches
            if branch.branches and branch.feature != node.feature and len(branch.rows) >= 0.1 * len(node.rows)
        ]
        larger = max(subtrees, key=lambda branch: len(branch.rows), default=node)
        raised, kept = self._refilled(larger, node.rows) if subtrees else node, node.estimate
        if (leaf := _leaf(node.rows, node.events)).estimate <= min(kept, raised.estimate) + _SLACK:
            return leaf
        if not subtrees or raised.estimate > kept + _SLACK:
            return node
        if regrow and len(larger.rows) < 0.95 * len(node.rows):
            raised = _fork(node.rows, raised.feature, raised.cut, [self._grow(part.rows) for part in raised.branches])
        return self._prune(raised, regrow=False)

    def _on_seen_values(self, node: Node) -> Node:
        """Each threshold lowered to the nearest value in the training set."""
        if not node.branches:
            return node
        values = self._splitter.values[node.feature]
        cut = float(values[values <= node.cut].max())
        return _fork(node.rows, node.feature, cut, map(self._on_seen_values, node.branches))


@cache
def _upper_errors(cases: int, errors: int) -> float:
    """The binomial upper limit: exact with no error, and otherwise Wilson's with a continuity correction."""
    if not errors:
        return cases * (1 - CONFIDENCE ** (1 / cases))
    seen, square = errors + 0.5, _DEVIATE**2
    return cases * (seen + square / 2 + _DEVIATE * math.sqrt(seen * (1 - seen / cases) + square / 4)) / (cases + square)


def _prune_globally(tree: Node) -> Node:
    """Cut the subtrees that save fewest errors a leaf, until the errors have risen by their standard error."""
    allowed = tree.errors + math.sqrt(tree.errors * (1 - tree.errors / len(tree.rows)))

    def cost(node: Node) -> float:
        added = min(node.events, len(node.rows) - node.events) - node.errors
        return added / (node.leaves - 1) if node.branches and tree.errors + added <= allowed else math.inf

    def without(node: Node, weakest: float) -> Node:
        if not node.branches or cost(node) == weakest:
            return _leaf(node.rows, node.events)
        return _fork(node.rows, node.feature, node.cut, [without(branch, weakest) for branch in node.branches])

    while tree.errors < allowed and (weakest := min(cost(node) for node, _ in walk(tree))) < math.inf:
        if (smaller := without(tree, weakest)).errors > allowed:
            break
        tree = smaller
    return tree


def walk(node: Node, path: tuple[Condition, ...] = ()) -> Iterator[tuple[Node, tuple[Condition, ...]]]:
    """Every node, parents first, with the conditions that lead to it."""
    yield node, path
    for above, branch in enumerate(node.branches):
        yield from walk(branch, (*path, (node.feature, bool(above), node.cut)))


def event_share(node: Node, tree: Node) -> float:
    """As C5.0 does, a leaf gains one more case, divided as the whole training set is."""
    return (node.events + tree.events / len(tree.rows)) / (len(node.rows) + 1)


def event_shares(tree: Node, x: np.ndarray) -> np.ndarray:
    """For a few rows, this is quicker than making a scorer."""
    shares = []
    for row in x:
        node = tree
        while node.branches:
            node = node.branches[1 if row[node.feature] > node.cut else 0]
        shares.append(event_share(node, tree))
    return np.array(shares)


def as_scorer(tree: Node) -> tuple[np.ndarray, Trees]:
    """The features that the tree tests, and a scorer of those columns alone."""
    nodes, paths = zip(*walk(tree), strict=True)
    places = {id(node): place for place, node in enumerate(nodes)}
    left, right = np.array([[places[id(branch)] for branch in node.branches] or [-1, -1] for node in nodes]).T
    used = np.array(sorted({node.feature for node in nodes if node.branches} or {0}))
    shares = np.array([event_share(node, tree) for node in nodes])
    features, cuts = np.searchsorted(used, [node.feature for node in nodes]), np.array([node.cut for node in nodes])
    flat = Nodes(left, right, features, cuts, np.log(np.column_stack([1 - shares, shares])))
    return used, join_trees([flat], max(map(len, paths)), shares=False)
