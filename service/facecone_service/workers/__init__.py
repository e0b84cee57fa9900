"""Background loops for scans, cameras, event delivery and maintenance."""
