"""ASGI middleware. A request passes request_log, auth, back_pressure and body_limits, in order."""
