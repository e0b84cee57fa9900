"""Scans on Celery. A task names no scan: it runs the oldest unclaimed one.

Tasks are therefore interchangeable. A duplicate finds nothing to do, and a lost task shows as a
queue that is shorter than the list of unclaimed scans.
"""

lazy from celery import Celery

from facecone.errors import InvalidInputError
from facecone_service.extras import require_extra
from facecone_service.settings import Settings

QUEUE_NAME = "facecone.scans"
TASK_NAME = "facecone.run_next_scan"
_FAIL_FAST_OPTIONS = {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 2}


def create_celery_app(settings: Settings) -> Celery:
    require_extra("celery", extra="celery")
    url = settings.broker_url.get_secret_value() if settings.broker_url else ""
    if not url.startswith(("redis://", "rediss://")):
        raise InvalidInputError("bad_option", "FACECONE_BROKER_URL must be redis://HOST:PORT")
    app = Celery("facecone", broker=url, set_as_current=False)
    app.conf.update(
        task_default_queue=QUEUE_NAME,
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    if url.startswith("rediss://"):  # Celery's default is not to verify the certificate
        app.conf.broker_use_ssl = {"ssl_cert_reqs": "required"}
    return app


def enqueue_missing_tasks(app: Celery, task_count: int) -> None:
    """Send tasks until the queue holds `task_count`."""
    with app.connection_for_write(transport_options=_FAIL_FAST_OPTIONS) as connection:
        queue = app.amqp.queues[QUEUE_NAME].bind(connection.default_channel)
        for _ in range(task_count - queue.queue_declare().message_count):
            app.send_task(TASK_NAME, connection=connection, retry=False, ignore_result=True)
