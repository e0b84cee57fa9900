"""Binary EPCC and PCC: the maximum-margin cone (Cevikalp and Yavuz, equation 4)."""

import cv2
import numpy as np

from facecone.arrays import Matrix, Vector
from facecone.sets.cone import Cone, augment_features

_TERMINATION_CRITERIA = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 1_000_000, 1e-3)


def fit_binary(
    positives: Matrix,
    negatives: Matrix,
    *,
    center: Vector | None = None,
    positive_cost: float = 1.0,
    negative_cost: float = 1.0,
    extended: bool = True,
) -> Cone:
    """Fit a soft-margin cone with f <= -1 on `positives` and f >= 1 on `negatives`.

    Args:
        positives: Shape (n_positives, n_features).
        negatives: Shape (n_negatives, n_features).
        center: The cone's vertex c, shape (n_features,); by default the mean of `positives`.
        positive_cost: The paper's C+.
        negative_cost: The paper's C-.
        extended: True for EPCC, with one gamma per feature; False for PCC, with one for all.
    """
    dim = positives.shape[1]
    center = positives.mean(axis=0) if center is None else center
    features = augment_features(np.concatenate([positives, negatives]) - center)
    if not extended:
        features = np.column_stack([features[:, :dim], features[:, dim:].sum(axis=1)])
    labels = np.arange(2, dtype=np.int32).repeat([len(positives), len(negatives)])

    # OpenCV's SMO does not regularize the bias, as in the paper, and adds no import time.
    svm = cv2.ml.SVM.create()
    svm.setKernel(cv2.ml.SVM_LINEAR)
    svm.setClassWeights(np.array([positive_cost, negative_cost], np.float64))
    svm.setTermCriteria(_TERMINATION_CRITERIA)
    svm.train(features.astype(np.float32), cv2.ml.ROW_SAMPLE, labels)
    coefficients = -np.asarray(svm.getSupportVectors()[0], np.float32)
    bias = -svm.getDecisionFunction(0)[0]
    return Cone(center, coefficients[:dim], np.broadcast_to(coefficients[dim:], dim), bias)
