"""Use cases. Each service is a small object that is given the collaborators it needs."""
