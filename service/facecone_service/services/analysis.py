"""Detects, embeds and compares faces without a gallery. Nothing is read from the store."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

from facecone.pipeline import Pipeline
from facecone.search import Searcher
from facecone_service.schemas.analysis import (
    COMPARISON_STATUSES,
    ComparisonOptions,
    ComparisonResult,
    DetectedFace,
    DetectionOptions,
    DetectionResult,
    EmbeddingOptions,
    EmbeddingResult,
    FaceLocation,
)
from facecone_service.services.extraction import FaceExtractor
from facecone_service.services.models import ModelLoader
from facecone_service.source_file import SourceFile


@dataclass(frozen=True)
class AnalysisService:
    models: ModelLoader
    extractor: FaceExtractor

    def detect_faces(self, photo: SourceFile, options: DetectionOptions) -> DetectionResult:
        """List the faces in a photo, largest first."""
        model = self.models.load_requested_model(options.model)
        located_faces, (width, height) = self.extractor.locate_faces(model, photo, options)
        faces = [
            DetectedFace(
                box=detection.box.astype(float).round(1).tolist(),
                landmarks=detection.landmarks.astype(float).round(1).tolist(),
                confidence=detection.confidence,
                vector=face.embedding.tolist() if face and options.embed else None,
                crop=base64.b64encode(face.crop).decode() if face and options.crop else None,
            )
            for detection, face in located_faces
        ]
        return DetectionResult(model=model.card.name, width=width, height=height, faces=faces)

    def embed_files(
        self, files: Sequence[SourceFile], options: EmbeddingOptions
    ) -> EmbeddingResult:
        """Embed the one person in photos or clips, as identification or enrollment does."""
        model = self.models.load_requested_model(options.model)
        subject = self.extractor.extract_subject(model, files, options.purpose == "enroll")
        face_set = subject.build_face_set()
        locations = [
            FaceLocation(
                file=files[index].name, time=face.time, box=face.box.astype(float).round(1).tolist()
            )
            for index, face in subject.faces
        ]
        return EmbeddingResult(
            model=model.card.name,
            vectors=face_set.vectors.tolist(),
            quality=face_set.quality.tolist(),
            faces=locations,
            rejected=subject.rejected,
            warnings=subject.warnings,
        )

    def compare_files(
        self,
        files: Sequence[SourceFile],
        reference_files: Sequence[SourceFile],
        options: ComparisonOptions,
    ) -> ComparisonResult:
        """Verify the person in `files`, as if only `reference_files` were enrolled."""
        model = self.models.load_requested_model(options.model)
        reference = self.extractor.extract_subject(model, reference_files, is_enrollment=True)
        probe = self.extractor.extract_subject(model, files, is_enrollment=False)
        calibration = self.models.load_calibration(model.card.name)
        searcher = Searcher.from_people(calibration, [reference.build_face_set()])
        pipeline = Pipeline(searcher, options.false_name_rate)
        decision = pipeline.verify_faces(probe.build_face_set(), person_id=0)
        return ComparisonResult(
            status=COMPARISON_STATUSES[decision.status],
            score=decision.score or 0,
            threshold=decision.threshold,
            reason=decision.reason,
            model=model.card.name,
            rejected=probe.rejected + reference.rejected,
            warnings=probe.warnings + reference.warnings,
        )
