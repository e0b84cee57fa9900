"""Finds the one person that a set of photos or clips shows, for enrollment or as a probe."""
