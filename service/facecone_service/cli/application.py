"""Registers the commands. Their modules import lazily, so that --help is fast."""

import atexit
import gc
import sys

import typer

from facecone.errors import FaceconeError
from facecone_service.cli import (
    analysis,
    backup,
    enroll,
    evaluate,
    export,
    galleries,
    groups,
    history,
    identify,
    imports,
    keys,
    library,
    models,
    people,
    redact,
    reel,
    reindex,
    scan,
    scans,
    search,
    serve,
    tracks,
    worker,
)
from facecone_service.text import make_printable

app = typer.Typer(
    help="Name the people in video. Settings are FACECONE_* environment variables.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command("serve")(serve.run_server)
app.command("enroll")(enroll.enroll_directory)
app.command("identify")(identify.identify_files)
app.command("detect")(analysis.detect_faces)
app.command("embed")(analysis.embed_files)
app.command("compare")(analysis.compare_files)
app.command("scan")(scan.scan_paths)
app.command("appearances")(search.list_appearances)
app.command("screen-time")(search.list_screen_time)
app.command("search")(search.search_by_photo)
app.command("history")(history.list_history)
app.command("undo")(history.undo_entry)
app.command("export")(export.export_tracks)
app.command("reel")(reel.render_reel)
app.command("redact")(redact.redact_file)
app.command("reindex")(reindex.change_model)
app.command("calibrate")(reindex.calibrate_gallery)
app.command("evaluate")(evaluate.evaluate_methods)
app.command("import")(imports.import_file)
app.command("backup")(backup.back_up_store)
app.command("restore")(backup.restore_store)
app.command("worker")(worker.run_worker)

scans_app = typer.Typer(help="List and delete scans.", no_args_is_help=True)
scans_app.command("list")(scans.list_scans)
scans_app.command("delete")(scans.delete_scans)
app.add_typer(scans_app, name="scans")
people_app = typer.Typer(help="List, edit and erase people.", no_args_is_help=True)
people_app.command("list")(people.list_people)
people_app.command("show")(people.show_person)
people_app.command("add")(people.add_person)
people_app.command("add-faces")(people.add_faces)
people_app.command("remove-face")(people.remove_face)
people_app.command("rename")(people.rename_person)
people_app.command("merge")(people.merge_people)
people_app.command("split")(people.split_person)
people_app.command("erase")(people.erase_person)
app.add_typer(people_app, name="people")

tracks_app = typer.Typer(help="List, correct and erase stored tracks.", no_args_is_help=True)
tracks_app.command("list")(tracks.list_tracks)
tracks_app.command("show")(tracks.show_track)
tracks_app.command("name")(tracks.name_track)
tracks_app.command("confirm")(tracks.confirm_tracks)
tracks_app.command("reject")(tracks.reject_tracks)
tracks_app.command("clear")(tracks.clear_corrections)
tracks_app.command("enroll")(tracks.enroll_track)
tracks_app.command("erase")(tracks.erase_tracks)
app.add_typer(tracks_app, name="tracks")

groups_app = typer.Typer(help="Review and name groups of unnamed tracks.", no_args_is_help=True)
groups_app.command("list")(groups.list_groups)
groups_app.command("show")(groups.show_group)
groups_app.command("name")(groups.name_group)
groups_app.command("merge")(groups.merge_groups)
groups_app.command("split")(groups.split_group)
groups_app.command("ignore")(groups.ignore_group)
groups_app.command("unignore")(groups.unignore_group)
app.add_typer(groups_app, name="groups")

library_app = typer.Typer(help="Keep directories of videos scanned.", no_args_is_help=True)
library_app.command("add")(library.add_library)
library_app.command("list")(library.list_libraries)
library_app.command("sync")(library.sync_libraries)
library_app.command("remove")(library.remove_library)
app.add_typer(library_app, name="library")

keys_app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
keys_app.command("create")(keys.create_key)
keys_app.command("list")(keys.list_keys)
keys_app.command("revoke")(keys.revoke_key)
app.add_typer(keys_app, name="keys")

galleries_app = typer.Typer(help="List and create galleries.", no_args_is_help=True)
galleries_app.command("list")(galleries.list_galleries)
galleries_app.command("create")(galleries.create_gallery)
app.add_typer(galleries_app, name="galleries")

models_app = typer.Typer(help="List models, and download their weights.", no_args_is_help=True)
models_app.command("list")(models.list_models)
models_app.command("download")(models.download_model)
app.add_typer(models_app, name="models")


def main() -> None:
    atexit.register(gc.freeze)  # skips the collections of interpreter shutdown
    try:
        app()
    except (FaceconeError, OSError) as error:
        sys.exit(f"facecone: {make_printable(str(error))}")
