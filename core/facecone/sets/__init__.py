"""Image-set classifiers. They work on any arrays, and need no service or model.

Docstrings cite these papers:

- Cevikalp and Yavuz, "Fast and Accurate Face Recognition with Image Sets": the conic classifiers.
- Bonde, Kim and Ramakrishnan, "Randomised Manifold Forests for Principal Angle-Based Face
  Recognition": principal angles, fusion and forests.

Imports are lazy, so that a search does not import scikit-learn.
"""

lazy from facecone.sets.angles import CMSM, MSM, KernelPrincipalAngles, PrincipalAngleSVM
lazy from facecone.sets.base import SetClassifier
lazy from facecone.sets.binary import fit_binary
lazy from facecone.sets.cone import Cone
lazy from facecone.sets.estimators import EPCC, PCC, OneClassEPCC
lazy from facecone.sets.forests import ConstrainedForest, ManifoldForest
lazy from facecone.sets.fusion import Fusion, OnColumns
lazy from facecone.sets.hulls import AHISD, CHISD
lazy from facecone.sets.local_models import MMD
lazy from facecone.sets.nearest_points import CRNP, RNP, SANP
lazy from facecone.sets.one_class import fit_one_class
lazy from facecone.sets.poses import PoseManifolds, with_poses
lazy from facecone.sets.votes import CascadeClassifier, ConeVote

__all__ = [
    "AHISD",
    "CHISD",
    "CMSM",
    "CRNP",
    "EPCC",
    "MMD",
    "MSM",
    "PCC",
    "RNP",
    "SANP",
    "CascadeClassifier",
    "Cone",
    "ConeVote",
    "ConstrainedForest",
    "Fusion",
    "KernelPrincipalAngles",
    "ManifoldForest",
    "OnColumns",
    "OneClassEPCC",
    "PoseManifolds",
    "PrincipalAngleSVM",
    "SetClassifier",
    "fit_binary",
    "fit_one_class",
    "with_poses",
]
