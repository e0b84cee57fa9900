"""The command-line entry point. Commands translate arguments, and delegate to the services."""

from facecone_service.cli.application import app, main

__all__ = ["app", "main"]
