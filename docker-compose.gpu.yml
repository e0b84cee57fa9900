# Runs the scan workers on an NVIDIA GPU: see docs/guides/devices.md.
#   docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build --detach
services:
  worker:
    build:
      args:
        EXTRAS: server,cuda
    environment:
      FACECONE_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
