"""The settings, which are FACECONE_* environment variables."""

import os
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


def _split_paths(value: object) -> object:
    return list(filter(None, value.split(os.pathsep))) if isinstance(value, str) else value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FACECONE_",
        env_ignore_empty=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )

    data_dir: Path = Field(default_factory=lambda: user_data_path("facecone"))
    """Holds the SQLite store and uploads. Default: `facecone` in the user data directory."""
    database_url: SecretStr | None = None
    """`postgresql://user:password@host/name`; requires the extra `postgres`. By default, SQLite."""
    redis_url: SecretStr | None = None
    """The Redis server that caches people's embeddings, as `redis://host`."""
    broker_url: SecretStr | None = None
    """The broker that sends scans to `facecone worker`; requires the extra `celery`."""
    model: str = "auto"
    """The model of new galleries. `auto` is `sface`, or `classic` if `sface` is unobtainable."""
    model_dir: Path | None = None
    """Holds weights and custom model cards. If set, only `facecone models download` downloads."""
    accept_non_commercial: bool = False
    """Whether you accept the non-commercial license of `buffalo_s` and `buffalo_l`."""
    device: Literal["auto", "cpu", "cuda", "gpu", "npu"] = "auto"
    """The inference device. `auto` is `cuda`, given that extra and an NVIDIA GPU, or else `cpu`."""
    precision: Literal["auto", "f32"] = "auto"
    """The inference precision. `auto` is f16 on `cuda`, and bf16 on a CPU that supports it."""
    api_key: SecretStr | None = None
    """An API key with the scope `admin`. A key is required to serve beyond loopback."""
    max_upload_mb: PositiveInt = 16_000
    """The maximum size of a scan's upload, in MB."""
    library_roots: Annotated[list[Path], NoDecode, BeforeValidator(_split_paths)] = Field(
        default_factory=list
    )
    """The directories under which the API can add libraries, separated as in `PATH`."""
    library_sync_seconds: PositiveFloat = 300
    """The interval at which a server lists each library, to find the changes on network shares."""
    library_stable_seconds: NonNegativeFloat = 5
    """How long a library's file must be unmodified before it is scanned."""
    proxy_cache_mb: PositiveInt = 20_000
    """The maximum total size of playback proxies, in MB. The least recently used is evicted."""
    render_storage_mb: PositiveInt = 20_000
    """The maximum total size of renders' output files, in MB. The oldest is evicted."""
    render_retention_days: PositiveFloat = 7
    """How long a render and its output file are kept after it ends, in days."""
    max_requests: PositiveInt = 64
    """The maximum number of concurrent POSTs, and of concurrent scan uploads; more get 429."""
    cache_seconds: PositiveInt = 3_600
    """How long Redis keeps a person's embeddings, in seconds."""
    retention_days: PositiveFloat = 7
    """How long cameras' tracks, events and snapshots are kept, in days."""
    mqtt_url: SecretStr | None = None
    """The `mqtt://` or `mqtts://` broker that receives events; requires the extra `mqtt`."""
    compreface: bool = False
    """Whether to also serve CompreFace's recognition API."""
    log_format: Literal["auto", "json", "text"] = "auto"
    """`text`, `json`, or `auto`: text on a terminal, and JSON otherwise."""

    @property
    def uploads_dir(self) -> Path:
        return self.data_dir / "uploads"

    @property
    def renders_dir(self) -> Path:
        return self.data_dir / "renders"
