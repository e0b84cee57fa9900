"""Migrates the store and downloads every gallery's model, so that no replica has to."""

import sys

from facecone.errors import FaceconeError
from facecone_service.cli.context import start_services

try:
    with start_services() as services:
        for gallery in services.galleries.list_galleries():
            services.models.load_gallery_model(gallery)
            print(f"The gallery {gallery.name} is on the model {gallery.model}")
except FaceconeError as error:
    sys.exit(f"facecone: {error}")
