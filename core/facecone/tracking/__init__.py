"""Face tracking: frames in, one track for each appearance of a person out."""

from facecone.tracking.chunked_tracker import Checkpoint, TrackingStep, track
from facecone.tracking.config import TrackerConfig
from facecone.tracking.parallel_tracker import ParallelTracker
from facecone.tracking.photo_tracks import track_photo
from facecone.tracking.tracker import Tracker
from facecone.tracking.tracks import Track

__all__ = [
    "Checkpoint",
    "ParallelTracker",
    "Track",
    "Tracker",
    "TrackerConfig",
    "TrackingStep",
    "track",
    "track_photo",
]
