"""The Prometheus metrics of this process. No label contains a user's text."""

from prometheus_client import Counter, Gauge, Histogram

REQUEST_SECONDS = Histogram(
    "facecone_request_seconds", "Request latency.", ["method", "route", "status"]
)
REQUESTS_IN_FLIGHT = Gauge("facecone_requests_in_flight", "Active requests that have a body.")
MATCHES = Counter("facecone_matches", "Results of identify and verify.", ["status"])
CACHE_LOOKUPS = Counter("facecone_cache_lookups", "People looked up in Redis.", ["result"])
CACHE_HIT_RATE = Gauge("facecone_cache_hit_rate", "The fraction of Redis lookups that hit.")
SCANS = Gauge("facecone_scans", "Scans in the store.", ["state"])
