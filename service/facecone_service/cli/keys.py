"""The commands that manage API keys."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from facecone_service.cli.options import AsJson
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import start_services, validate_options
lazy from facecone_service.schemas.access import NewKey

ScopeChoice = StrEnum("ScopeChoice", ["identify", "enroll", "admin"])


def create_key(
    name: Annotated[str, Argument(help="Who or what uses the key.")],
    scope: ScopeChoice = ScopeChoice.identify,
    gallery: Annotated[str | None, Option(help="The only gallery that the key may use.")] = None,
) -> None:
    """Print a new key, which cannot be shown again. From then on, every request needs a key."""
    new_key = validate_options(NewKey, name=name, scope=scope.value, gallery=gallery)
    with start_services(needs_default=gallery == "default") as services:
        output.print_line(services.access.create_key(new_key).secret)


def list_keys(as_json: AsJson = False) -> None:
    """List the keys, without their secrets."""
    with start_services() as services:
        keys = services.access.list_keys()
    if as_json:
        output.print_json(keys)
        return
    rows = [
        (
            key.id,
            key.name,
            key.scope,
            key.gallery,
            key.created.date(),
            key.revoked and key.revoked.date(),
        )
        for key in keys
    ]
    output.print_table(["id", "name", "scope", "gallery", "created", "revoked"], rows)


def revoke_key(key_id: str) -> None:
    """Revoke a key, with immediate effect."""
    with start_services() as services:
        services.access.revoke_key(key_id)
    output.print_line(f"The key {key_id} is revoked")
