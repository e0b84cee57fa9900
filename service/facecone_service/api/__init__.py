"""The HTTP entry point. Routes translate requests, and delegate to the services."""
