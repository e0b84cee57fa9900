"""Posts one webhook's events in order, signed as Standard Webhooks specifies."""

import logging
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx
import standardwebhooks

from facecone_service.db.gallery_store import GalleryStore
from facecone_service.db.repositories.galleries import get_gallery
from facecone_service.db.repositories.webhooks import find_pending_webhook, record_attempt
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.events import CameraEvent, ScanEvent
from facecone_service.services.events import EventCursor
from facecone_service.workers.delivery import POLL_INTERVAL_SECONDS, DeliveryError
from facecone_service.workers.periodic_worker import PeriodicWorker

log = logging.getLogger(__name__)
TIMEOUT_SECONDS = 15.0
MAX_RETRY_AFTER_SECONDS = 3600.0


class _StatusError(DeliveryError):
    """The receiver's status was not 2xx."""

    def __init__(self, response: httpx.Response) -> None:
        super().__init__(f"The receiver answered {response.status_code}")
        self.is_gone = response.status_code == httpx.codes.GONE
        self.retry_at = parse_retry_after(response.headers.get("Retry-After", ""), time.time())


class WebhookSender(PeriodicWorker):
    """Each attempt reads the event again, so data that was erased meanwhile is not sent."""

    max_backoff_seconds = 60.0

    def __init__(self, store: GalleryStore, webhook_id: int) -> None:
        super().__init__(f"Delivery to webhook {webhook_id}", daemon=True)
        self._store, self._webhook_id = store, webhook_id
        self._transport = httpx.HTTPTransport()  # a client would log the URL with its credentials

    def run_iteration(self) -> float:
        with self._store.database.begin_read() as uow:
            if not (webhook := find_pending_webhook(uow, self._webhook_id)):
                return POLL_INTERVAL_SECONDS
            cursor = EventCursor(self._store, get_gallery(uow, webhook.gallery), webhook.position)
        if webhook.retry_at and webhook.retry_at > time.time():
            raise DeliveryError(webhook.error)  # the backoff keeps growing meanwhile
        try:
            for event in cursor.read_events(limit=1):
                if event.kind in webhook.kinds:
                    self._send_request(_build_request(webhook, event))
        except _StatusError as error:
            if error.is_gone:
                self._record_attempt(webhook, error=error.detail, enabled=False)
                log.warning("Webhook %s is disabled: its receiver answered 410", webhook.id)
                return 0
            self._record_attempt(webhook, error=error.detail, retry_at=error.retry_at)
            raise
        except DeliveryError as error:
            self._record_attempt(webhook, error=error.detail)
            raise
        self._record_attempt(webhook, position=cursor.position, error=None)
        return 0

    def release_resources(self) -> None:
        self._transport.close()

    def _record_attempt(self, webhook: Record, **values: object) -> None:
        with self._store.database.begin_write() as uow:
            record_attempt(uow, webhook, **{"retry_at": None} | values)

    def _send_request(self, request: httpx.Request) -> None:
        """The response body is never read, as it could be unbounded."""
        try:
            with closing(self._transport.handle_request(request)) as response:
                if not response.is_success:
                    raise _StatusError(response)
        except httpx.ConnectError as error:
            raise DeliveryError(f"The receiver could not be reached: {error}") from None
        except httpx.TransportError as error:  # its message can quote the receiver's data
            raise DeliveryError(f"The receiver gave no answer: {type(error).__name__}") from None


def parse_retry_after(header: str, now: float) -> float | None:
    """Return the Unix time that a delay in seconds or an HTTP date gives, or None if malformed.

    The result is at most `MAX_RETRY_AFTER_SECONDS` after `now`, and never before it.
    """
    with suppress(ValueError, OverflowError):
        if header.isdecimal():
            delay = float(header)
        else:
            date = parsedate_to_datetime(header)
            delay = date.replace(tzinfo=date.tzinfo or UTC).timestamp() - now
        return now + min(max(delay, 0), MAX_RETRY_AFTER_SECONDS)
    return None


def _build_request(webhook: Record, event: CameraEvent | ScanEvent) -> httpx.Request:
    url, body = httpx.URL(webhook.url), event.model_dump_json().encode()
    message_id, now = f"event_{event.id}", datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "facecone",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": standardwebhooks.Webhook(webhook.secret).sign(message_id, now, body),
    }
    timeout = {"timeout": httpx.Timeout(TIMEOUT_SECONDS).as_dict()}
    request = httpx.Request("POST", url, headers=headers, content=body, extensions=timeout)
    if url.userinfo:
        return next(httpx.BasicAuth(url.username, url.password).auth_flow(request))
    return request
