"""The tracker's parameters."""

from dataclasses import dataclass

from facecone.faces.detectors import ROI_SIZES


@dataclass(frozen=True)
class TrackerConfig:
    """Every parameter of the tracker, each with its unit.

    A keyframe is a frame that the tracker analyzes, not the codec's. NCC is the normalized
    cross-correlation of two images, in -1..1. A face size is the square root of a box's area.
    """

    # Frames and chunks
    keyframe_interval: float = 0.19
    """Seconds between keyframes: just under 0.2, so that jitter does not delay one by a frame."""
    chunk_duration: float = 60.0
    """Seconds of video per chunk. Each chunk has its own tracker, and ends with a checkpoint."""
    progress_interval: float = 0.25
    """Seconds of video between progress reports."""
    max_frame_gap: float = 5.0
    """Seconds without a frame after which the tracks of a live stream end."""
    max_buffered_frames: int = 16
    """Frames buffered between two keyframes."""
    max_backtrack_keyframes: int = 3
    """Earlier keyframes through which a new face is tracked backward."""

    # Tracks
    lost_track_timeout: float = 1.1
    """Seconds for which a lost track can be re-identified."""
    max_faces: int = 8
    """Faces per track."""
    max_reembedded_faces: int = 4
    """Faces per track that a model with a `tracking_model` embeds with its own embedder."""
    max_boxes: int = 512
    """Boxes per track."""
    duplicate_face_similarity: float = 0.985
    """Cosine similarity above which a second face adds nothing to the first."""

    # Template tracking
    template_size: int = 20
    """Side of a template, in pixels."""
    template_search_radius: int = 8
    """Template pixels around its last position in which a face is searched for."""
    same_face_ncc: float = 0.9
    """NCC from which two templates show one face. 3,600 pairs of different people reached 0.87."""
    static_ncc: float = 0.98
    """NCC from which a face counts as unchanged."""
    same_face_iou: float = 0.4
    """IoU above which two boxes contain one face."""
    fast_change_detection_interval: float = 0.7
    """Seconds between detections of a face that changes quickly, whose template drifts."""
    slow_change_detection_interval: float = 1.5
    """The same for a face that changes slowly, whose template may lock onto the background."""
    landmark_refresh_interval: float = 0.35
    """Minimum seconds between detections that only update the landmarks."""
    redetection_timeout: float = 0.45
    """Seconds for which a lost face is searched for at its last position."""

    # Embedding
    min_confidence: float = 0.8
    """Detector confidence, in 0..1, from which a face counts toward a track."""
    min_quality: float = 0.1
    """Quality, in 0..1, from which a face is embedded."""
    good_quality: float = 0.35
    """Quality, in 0..1, from which a mismatch is reliable evidence of another person."""
    embedding_intervals: tuple[float, ...] = (0.7, 1.9, 3.9, 5.9)
    """Seconds to the next embedding of a face, after its first, second, third and later ones."""
    high_quality: float = 0.7
    """Quality, in 0..1, from which an embedding in a recording counts as two in that schedule."""
    min_embedding_interval: float = 0.35
    """Minimum seconds between embeddings of a face."""
    novel_view_ncc: float = 0.55
    """NCC to every embedded view below which a face is embedded before its interval is over."""
    max_embedded_templates: int = 8
    """Templates of embedded views stored per face."""

    # Association
    reidentification_margin: float = 0.1
    """Fraction of the range from `same_person` to 1 that a face must reach to join a lost track."""
    replacement_distance: float = 1.0
    """Face sizes from a lost track within which a new track replaces it."""
    max_history_crops: int = 32
    """Crops stored per face to locate an identity switch."""
    history_crop_size: int = 72
    """Side of such a crop, in pixels."""
    history_crop_scale: float = 1.5
    """Side of such a crop, in face sizes."""

    # Motion gating and shot boundaries
    motion_cell_size: int = 8
    """Minimum side, in pixels, of the cells in which frames are compared."""
    max_motion_cells: int = 160
    """Cells along a frame's longer side."""
    motion_threshold: int = 10
    """Gray levels by which a cell must change to count as motion."""
    shot_boundary_fraction: float = 0.25
    """Fraction of the cells that must change at a shot boundary."""
    shot_boundary_ncc: float = 0.5
    """NCC between consecutive frames below which that change is a shot boundary."""
    slide_change_fraction: float = 0.01
    """Fraction of the cells that must change, in one step between keyframes, for a new slide."""
    max_slide_noise: float = 0.1
    """Fraction of those cells that any other step between the keyframes may change."""
    min_motion_roi_margin: int = 24
    """Minimum pixels added on each side of a motion ROI."""
    max_motion_roi_margin: int = 64
    """Maximum pixels added. A large ROI already contains the faces that have moved."""
    max_motion_rois: int = 4
    """Motion ROIs above which only their bounding box is searched."""

    # Detection
    coarse_pass_scale: float = 0.6
    """Scale factor of the frequent search. At 0.5, many isolated faces of 24 pixels are missed."""
    coarse_pass_interval: float = 0.55
    """Seconds between those searches. At 0.75, several appearances under a second are missed."""
    full_search_interval: float = 10.0
    """Seconds between searches of the whole frame at full scale, even in a static scene."""
    min_search_size: int = 128
    """Longer side, in pixels, to which a smaller frame is scaled up for a search."""
    max_search_size: int = 960
    """Longer side, in pixels, to which a larger frame is scaled down for a search."""
    max_detectable_face_size: int = 360
    """Pixels above which a face is detected only at a smaller scale."""
    max_new_face_iou: float = 0.3
    """IoU with a tracked face above which a detection is not a new face."""
    min_proposal_confidence: float = 0.05
    """Confidence from which a search proposes a small face, for confirmation at a larger scale."""
    max_weak_proposal_size: int = 24
    """Pixels of the detector's input above which a proposal needs the detector's own threshold.

    YuNet gives a smaller face a very low confidence, unless other faces are near it.
    """
    max_weak_proposals: int = 2
    """Proposals below the detector's own threshold that are checked per search."""
    clutter_timeout: float = 4.0
    """Seconds for which weak proposals are ignored where one was not confirmed."""
    search_window_sizes: tuple[tuple[int, int], ...] = tuple(sorted(ROI_SIZES))
    """Widths and heights, in pixels, of the detector's input for an ROI, in ascending order."""
    face_window_size: tuple[int, int] = ROI_SIZES[0]
    """The same around one face. A smaller window lowers the confidence, and loses tracks."""
    window_face_size: int = 56
    """Pixels to which a face is scaled in its window, for accurate landmarks."""
    max_face_displacement: float = 0.8
    """Face sizes by which a detection may be off its expected position."""


DEFAULT_CONFIG = TrackerConfig()
