"""Face identification in video. Each public name is imported on first use."""

lazy from facecone.errors import FaceconeError
lazy from facecone.faces import load_model
lazy from facecone.gallery import Gallery, Match
lazy from facecone.media import open_media
lazy from facecone.sets import (
    AHISD,
    CHISD,
    CMSM,
    EPCC,
    MSM,
    PCC,
    CascadeClassifier,
    ConeVote,
    ConstrainedForest,
    Fusion,
    KernelPrincipalAngles,
    ManifoldForest,
    OneClassEPCC,
    PoseManifolds,
    PrincipalAngleSVM,
)
lazy from facecone.tracking import Tracker, track

__all__ = [
    "AHISD",
    "CHISD",
    "CMSM",
    "EPCC",
    "MSM",
    "PCC",
    "CascadeClassifier",
    "ConeVote",
    "ConstrainedForest",
    "FaceconeError",
    "Fusion",
    "Gallery",
    "KernelPrincipalAngles",
    "ManifoldForest",
    "Match",
    "OneClassEPCC",
    "PoseManifolds",
    "PrincipalAngleSVM",
    "Tracker",
    "load_model",
    "open_media",
    "track",
]
