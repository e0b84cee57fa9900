from tests.support.api_client import parse_problem

MESSAGES_BY_URL = {
    "tracks?person=1": "'person' is unknown",
    "tracks?person_id=1&person_id=2": "'person_id' is given 2 times",
    "tracks?person_id=": "'person_id' is empty",
    "events?camera=1": "'camera' is unknown",
    "tracks/screen-time?persn_id=1": "'persn_id' is unknown",
    "people?limit=1&limit=2": "'limit' is given 2 times",
    "/v1/galleries?name=default": "'name' is unknown",
}


def test_query_parameter_that_would_be_ignored_is_rejected(api):
    for url, message in MESSAGES_BY_URL.items():
        response = api.get(url)
        assert parse_problem(response) == (422, "bad_request")
        assert message in response.json()["detail"]


def test_misspelled_option_deletes_nothing(api):
    api.import_people(Ada=[[1.0] * 128])
    [ada] = api.list_items("people")
    assert api.delete(f"people/{ada['id']}?track=erase").status_code == 422
    assert api.list_items("people") == [ada]
