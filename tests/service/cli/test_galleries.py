import json

import pytest

from facecone.errors import InvalidInputError
from tests.support.api_client import run_command, write_people_directory


def test_gallery_option_announces_new_gallery_and_rejects_near_match(tmp_path):
    arguments = "enroll", write_people_directory(tmp_path / "people", Ada=1), "--gallery"
    assert run_command(*arguments, "family").stderr == "facecone: Created the gallery family\n"
    assert run_command(*arguments, "family").stderr == ""
    for name in ("famliy", "Family", "famly", "family2"):
        with pytest.raises(InvalidInputError, match="did you mean 'family'"):
            run_command(*arguments, name)
    run_command("galleries", "create", "family2")
    assert run_command(*arguments, "family2").exit_code == 0
    galleries = json.loads(run_command("galleries", "list", "--json").stdout)
    assert [gallery["name"] for gallery in galleries] == ["default", "family", "family2"]
