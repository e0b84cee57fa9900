"""The facecone service: REST API, command line, workers and store."""
