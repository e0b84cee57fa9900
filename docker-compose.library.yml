# Mounts FACECONE_MEDIA_DIR at /media, for libraries: see docs/guides/deployment.md.
x-library: &library
  volumes:
    - type: bind
      source: ${FACECONE_MEDIA_DIR:?set it to the directory that holds the footage}
      target: /media
      read_only: true
  environment:
    FACECONE_LIBRARY_ROOTS: /media

services:
  api: *library
  worker: *library
