"""Pydantic wire types for REST and the CLI's JSON. Class names are OpenAPI schema names."""
