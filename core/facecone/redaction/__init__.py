"""Copies of photos and videos in which faces are obscured. Every uncertain face is obscured."""

from facecone.redaction.masks import FrameMasks
from facecone.redaction.policy import RedactionPolicy
from facecone.redaction.redacted_media import Redactor, check_model_supported

__all__ = ["FrameMasks", "RedactionPolicy", "Redactor", "check_model_supported"]
