"""Filtered queries over the cameras' events, joined with the current state of their tracks."""

from collections.abc import Sequence

from sqlalchemy import case, exists, func, select, union_all

from facecone_service.db.repositories.base import Repository
from facecone_service.db.repositories.events import EVENT_COLUMNS, build_event_fields
from facecone_service.db.repositories.faces import select_best_face
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.tables import cameras, events, faces, matches, tracks
from facecone_service.db.unit_of_work import Condition
from facecone_service.errors import UnknownIdError
from facecone_service.schemas.events import Event, EventQuery
from facecone_service.schemas.paging import Page
from facecone_service.text import parse_id

_OTHER_EVENTS = events.alias("other_events")
_IS_SAME_TRACK = _OTHER_EVENTS.c.track_id == events.c.track_id
_TRACK_MATCH = select(matches.c.person_id).where(matches.c.track_id == events.c.track_id)
_LAST_ANNOUNCEMENT = (
    select(_OTHER_EVENTS.c.person_id).where(_IS_SAME_TRACK).order_by(_OTHER_EVENTS.c.id.desc())
).limit(1)
_CURRENT_PERSON_ID = case(  # an open track has no match yet
    (_TRACK_MATCH.exists(), _TRACK_MATCH.scalar_subquery()),
    else_=_LAST_ANNOUNCEMENT.scalar_subquery(),
)
_IS_VISIT = (
    (events.c.kind == "stranger")
    | events.c.snapshot.is_not(None)
    | _CURRENT_PERSON_ID.is_not(None),
    ~exists().where(_IS_SAME_TRACK, _OTHER_EVENTS.c.id < events.c.id),
)
_TRACK_EVENTS = select(
    *EVENT_COLUMNS,
    _CURRENT_PERSON_ID.label("current_person_id"),
    tracks.c.ended.label("track_ended"),
    select_best_face(faces.c.track_id == events.c.track_id),
).select_from(
    events.join(tracks, tracks.c.id == events.c.track_id).join(
        cameras, cameras.c.id == events.c.camera_id
    )
)


class EventSearchRepository(Repository):
    """`gallery_id + 0` keeps the planner from preferring the gallery's index to a narrower one."""

    def read_page(self, query: EventQuery) -> Page[Event]:
        id_query = select(events.c.id).where(*self._build_conditions(query))
        rows, cursor = self._uow.read_page(id_query, events.c.id, query, not query.oldest_first)
        return Page(items=self._find_events([row.id for row in rows]), next=cursor)

    def get_event(self, event_id: int) -> Event:
        if found_events := self._find_events([event_id]):
            return found_events[0]
        raise UnknownIdError("event", event_id)

    def _find_events(self, event_ids: Sequence[int]) -> list[Event]:
        """Return those of `event_ids` that are the gallery's camera events, in the same order."""
        conditions = events.c.id.in_(event_ids), events.c.gallery_id + 0 == self._gallery_id
        rows = {row.id: row for row in self._uow.execute(_TRACK_EVENTS.where(*conditions))}
        person_ids = {*(row.person_id, row.current_person_id) for row in rows.values()} - {None}
        names = PersonRepository(self._uow).get_names(person_ids)
        return [
            Event(
                **build_event_fields(row, self._uow.gallery.name, names),
                current_person=names.get(row.current_person_id),
            )
            for event_id in event_ids
            if (row := rows.get(event_id))
        ]

    def _build_conditions(self, query: EventQuery) -> list[Condition]:
        terms: list[Condition] = []
        if query.person_id:
            terms += _match_person(parse_id(query.person_id, "person"))
        if query.track_id:
            terms.append(events.c.track_id == parse_id(query.track_id, "track"))
        if query.camera_id:
            camera_id = events.c.camera_id + 0 if terms else events.c.camera_id
            terms.append(camera_id == parse_id(query.camera_id, "camera"))
        gallery_id = events.c.gallery_id + 0 if terms else events.c.gallery_id
        terms += [gallery_id == self._gallery_id, (events.c.track_id + 0).is_not(None)]
        if query.kind:
            terms.append(events.c.kind.in_(query.kind))
        if query.since or query.until:
            terms += self._match_period(query)
        return [*terms, *(_IS_VISIT if query.visits else ())]

    def _match_period(self, query: EventQuery) -> list[Condition]:
        """Pages are in id order, so the index of times first narrows the period to an id range."""
        since = query.since.timestamp() if query.since else -float("inf")
        until = query.until.timestamp() if query.until else float("inf")
        id_range = select(func.min(events.c.id + 0), func.max(events.c.id + 0)).where(
            events.c.gallery_id == self._gallery_id, events.c.time.between(since, until)
        )
        min_id, max_id = self._uow.execute(id_range).one()
        in_period = (events.c.time + 0).between(since, until)
        return [events.c.id.between(min_id or 0, max_id or 0), in_period]


def _match_person(person_id: int) -> list[Condition]:
    candidate_track_ids = union_all(
        select(matches.c.track_id).filter_by(person_id=person_id).correlate(None),
        select(_OTHER_EVENTS.c.track_id).filter_by(person_id=person_id).correlate(None),
    )
    return [events.c.track_id.in_(candidate_track_ids), _CURRENT_PERSON_ID.in_([person_id])]
