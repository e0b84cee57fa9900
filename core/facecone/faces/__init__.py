"""Face detection, alignment, quality estimation and embedding."""

from facecone.faces.face import Detection, Face, make_face_set
from facecone.faces.model import Model, load_model
from facecone.faces.model_card import ModelCard, load_card

__all__ = ["Detection", "Face", "Model", "ModelCard", "load_card", "load_model", "make_face_set"]
