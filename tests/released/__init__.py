"""Black-box tests that the stored data and public interfaces of commit bb436c0 keep working.

They use only the command line, HTTP, SQL, MQTT, Redis and the documented Python names.
`generate_fixtures.py` writes `data/`, and imports the other modules here on Python 3.11.
"""
