"""Annotated copies of photos and videos: a box and a label for each track."""

from facecone.annotation.annotated_media import OUTPUT_SUFFIXES, write_annotated_copy
from facecone.annotation.overlay import TrackAnnotation
from facecone.annotation.text_renderer import TextRenderer

__all__ = ["OUTPUT_SUFFIXES", "TextRenderer", "TrackAnnotation", "write_annotated_copy"]
