"""CompreFace's API, for clients that support no other."""

PATH_PREFIX = "/api/v1/recognition"
DETECTION_PATH_PREFIX = "/api/v1/detection"
VERIFICATION_PATH_PREFIX = "/api/v1/verification"
