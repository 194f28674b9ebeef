"""A random forest as plain arrays, which are safe to load from a shared database."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from birddb.arrays import Fitted, Floats, Ints


def grow_tree(rows: Floats, labels: Ints, seed: int) -> Fitted:
    """Grow one tree of a scikit-learn random forest, with that library's defaults.

    One at a time, because scikit-learn keeps a count for every species at every node.
    """
    from sklearn.ensemble import RandomForestClassifier  # Slow to import.

    # With under two recordings a species, it would suspect a regression problem.
    warnings.filterwarnings("ignore", "The number of unique classes", module="sklearn")
    forest = RandomForestClassifier(n_estimators=1, random_state=seed).fit(rows, labels)
    return tree_arrays(forest.estimators_[0].tree_, forest.classes_)


def tree_arrays(tree: Any, classes: Ints) -> Fitted:
    """Copy a fully grown scikit-learn tree. Its leaves are pure, so each needs only its label."""
    return {
        "children": np.stack([tree.children_left, tree.children_right], axis=1).astype(np.int32),
        "feature": tree.feature.astype(np.int32),
        "threshold": tree.threshold.copy(),
        "label": classes[tree.value[:, 0].argmax(axis=1)].astype(np.int32),
    }


def join_trees(trees: Sequence[Fitted]) -> Fitted:
    """Put trees one after another. Children are numbered from their tree's root."""
    sizes = [len(tree["label"]) for tree in trees]
    joined = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
    return {**joined, "roots": np.cumsum([0, *sizes[:-1]])}


def tree_votes(forest: Fitted, row: Floats, labels: int) -> Floats:
    """Return the share of the trees that choose each label."""
    roots, children = forest["roots"], forest["children"]
    nodes = roots.copy()
    # A child always follows its parent, so insisting on that ends any walk.
    while len(walking := np.flatnonzero(children[nodes].min(axis=1) > nodes - roots)):
        at = nodes[walking]
        right = row[forest["feature"][at]] > forest["threshold"][at]
        nodes[walking] = roots[walking] + children[at, right.astype(int)]
    return np.bincount(forest["label"][nodes], minlength=labels) / len(roots)
