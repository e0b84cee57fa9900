from tests.support.servers import postgres_server, postgres_url, redis_server  # noqa: F401
from tests.support.service_fixtures import api, environment, stack, start_api, start_server  # noqa: F401
