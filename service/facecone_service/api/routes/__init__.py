"""The REST routes. A route's name is its OpenAPI operation id, and its log and metric label."""
