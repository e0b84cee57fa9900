"""Collects the documented estimator parameters and the evaluation method names."""

import inspect

import facecone.sets
from facecone.evaluation.methods import METHODS

from .snapshots import to_key_set

ESTIMATOR_NAMES = (
    *("AHISD", "CHISD", "MSM", "CMSM", "PCC", "EPCC", "OneClassEPCC", "ConeVote"),
    *("CascadeClassifier", "KernelPrincipalAngles", "PrincipalAngleSVM", "ManifoldForest"),
    *("ConstrainedForest", "Fusion", "OnColumns", "PoseManifolds"),
)
DOCUMENTED_PARAMETERS = (
    *("kind", "top", "angles", "dimensions", "kernel", "random_subspaces", "random_thresholds"),
    *("classifiers", "rule", "classifier", "start", "stop"),
)


def describe_parameters(estimator_class):
    parameters = inspect.signature(estimator_class).parameters.values()
    return {
        parameter.name: {"default": repr(parameter.default)}
        | ({"index": index} if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else {})
        for index, parameter in enumerate(parameters)
        if parameter.name in DOCUMENTED_PARAMETERS
    }


def collect_python_surface():
    return {
        "estimators": {
            name: describe_parameters(getattr(facecone.sets, name)) for name in ESTIMATOR_NAMES
        },
        "package_exports": to_key_set(name for name in ESTIMATOR_NAMES if hasattr(facecone, name)),
        "methods": to_key_set(METHODS),
    }
