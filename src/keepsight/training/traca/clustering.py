"""Dividing the photographs among the experts: Sec. 3.1."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2, vq
from scipy.spatial.distance import pdist

from keepsight.training.photos import wordnet_id
from keepsight.training.traca.features import Indices

Points = NDArray[np.float32]
SEEDING_TRIALS = 1000
K_MEANS_ITERATIONS = 50


def two_step_centroids(points: Points, count: int, random: np.random.Generator) -> Points:
    """The (`count`, D) centroids of (N, D) `points`, such that outliers get no cluster of their own.

    It runs k-means with twice `count` clusters, and then again from the centroids of the larger half.
    """
    trials = (random.choice(len(points), 2 * count, replace=False) for _ in range(SEEDING_TRIALS))
    seeds = max(trials, key=lambda chosen: float(pdist(points[chosen]).sum()))
    centroids = _k_means(points, points[seeds])
    sizes = np.bincount(nearest(points, centroids), minlength=2 * count)
    return _k_means(points, centroids[np.argsort(-sizes, kind="stable")[:count]])


def nearest(points: Points, centroids: Points) -> Indices:
    """For each of (N, D) `points`, the index of the nearest of (K, D) `centroids`."""
    return np.asarray(vq(points, centroids)[0], np.intp)


def _k_means(points: Points, start: Points) -> Points:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        return np.asarray(kmeans2(points, start, K_MEANS_ITERATIONS, minit="matrix")[0])


def label_groups(photos: Sequence[Path], count: int) -> Indices:
    """Each photograph's group, of `count` runs of WordNet ids that are about equal in size.

    Related nouns have neighbouring ids. A name without an id counts as id 0.

    Raises:
        ValueError: No name begins with a WordNet id.
    """
    ids = np.array([wordnet_id(photo) or 0 for photo in photos])
    if not ids.any():
        raise ValueError(
            "grouping by labels needs names that begin with a WordNet id, such as n01532829_1.jpg"
        )
    return np.searchsorted(np.sort(ids), ids) * count // len(ids)
