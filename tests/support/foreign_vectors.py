"""Synthetic embeddings that are unlike those of any built-in model."""

import numpy as np


def draw_people(count, width, offset=0.0, noise=0.45):
    """Return one to four vectors for each person, with the variance 1 / k along the k-th axis.

    `offset` is the norm of a mean that all vectors share, relative to that of an identity.
    """
    rng = np.random.default_rng(0)
    spectrum = 1 / np.arange(1, width + 1)
    deviations = np.sqrt(spectrum / spectrum.sum())
    rotation = np.linalg.qr(rng.normal(size=(width, width)))[0]
    identities = rng.normal(size=(count, width)) + offset * np.eye(width)[-1] / deviations
    return [
        (identity + noise * rng.normal(size=(rng.integers(1, 5), width))) * deviations @ rotation
        for identity in identities
    ]
