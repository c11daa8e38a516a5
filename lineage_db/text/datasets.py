"""The one name of a dataset outside DuckDB, by OpenLineage's naming conventions.

Recording, ingest, the scan and the exports all name datasets here, so that they arrive at the same node.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from lineage_db.text.names import quote
from lineage_db.text.redact import without_credentials

DEFAULT_PORTS = {"postgres": "5432", "mysql": "3306"}
#: The host of a server whose address could not be learned begins so.
UNKNOWN_HOST = "unknown-address-"
MOTHERDUCK = "md:"

_SAME_SCHEME = {
    "s3a": "s3",
    "s3n": "s3",
    "gcs": "gs",
    "azure": "az",
    "postgresql": "postgres",
    "mariadb": "mysql",
}
_FILE_SCHEMES = (
    *("s3", "gs", "r2", "az", "abfs", "abfss", "wasb", "wasbs", "hdfs", "dbfs", "oss", "hf"),
    *("file", "http", "https", "ftp", "sftp"),
)
_LOCAL = ("file", "file:", "file://", "file:///", "file://localhost")
_URL = r"(?s)([A-Za-z][A-Za-z0-9+.-]*)://([^/]*)(.*)"


class DatasetName(NamedTuple):
    namespace: str
    name: str


def file_location(path: str) -> str:
    """The one spelling of a file's URL, without credentials. A `file:` URL gives a path, and a path stays."""
    if path.startswith("file:"):
        return re.sub(r"^file:(?://localhost(?=/)|//|(?=/))", "", path)
    if "://" not in path or not (url := re.fullmatch(_URL, without_credentials(path))):
        return path
    scheme, host, rest = _scheme(url[1]), url[2], url[3].rstrip("/")
    if scheme in ("abfs", "abfss") and "@" not in host and ".dfs." in host and rest:
        container, slash, within = rest[1:].partition("/")  # DuckDB also takes the container in the path
        host, rest = f"{container}@{host}", slash + within
    return f"{scheme}://{host}{rest}"


def file_name(location: str) -> DatasetName:
    url = re.fullmatch(_URL, location) if "://" in location else None
    return DatasetName(f"{url[1]}://{url[2]}", url[3][1:] or "/") if url else DatasetName("file", location)


def file_of(dataset: DatasetName) -> str | None:
    """The path or URL of a dataset that another tool named. None if it is no file."""
    namespace, name = dataset
    if namespace in _LOCAL:
        path = file_location(name)
        return posixpath.normpath(re.sub("^//+", "/", path)) if path else name
    url = re.fullmatch(_URL, namespace)
    if url and url[2] and _scheme(url[1]) in _FILE_SCHEMES:
        whole = f"{namespace.rstrip('/')}/{name.strip('/')}"
        return whole.rstrip("/") if url[1] == "file" else file_location(whole)
    return None


def server_location(kind: str, host: str, port: str, database: str) -> str:
    """Where a database on a server is. A socket's folder stands for this machine."""
    host = "localhost" if host[:1] in ("", "/", "@") else host.lower()
    host = f"[{host}]" if ":" in host and not host.startswith("[") else host
    return f"{kind}://{host}:{port or DEFAULT_PORTS[kind]}/{database}"


def motherduck_location(path: str) -> str:
    """`md:shop`, from any spelling of a MotherDuck database, and without its token."""
    return MOTHERDUCK + re.sub("^(?:md|motherduck):", "", path.partition("?")[0])


def table_name(location: str, parts: Sequence[str]) -> DatasetName | None:
    """A table in the catalog at `location`; `parts` are its schemas and name. None for a local file."""
    name = dotted(parts)
    if location.startswith(MOTHERDUCK):
        return DatasetName(f"duckdb://{location}", f"{location.removeprefix(MOTHERDUCK)}.{name}")
    if not (url := re.fullmatch(_URL, location)):
        return None
    # MySQL's databases are DuckDB's schemas, so the one in the address is only the default.
    return DatasetName(f"{url[1]}://{url[2]}", name if url[1] == "mysql" else f"{url[3][1:]}.{name}")


def table_of(dataset: DatasetName) -> DatasetName:
    """The one spelling of a table that another tool named."""
    namespace, name = dataset
    if namespace.startswith(("duckdb://md:", "duckdb://motherduck:")):
        database = name.partition(".")[0] if name.count(".") > 1 else namespace.removeprefix("duckdb://")
        return DatasetName(f"duckdb://{motherduck_location(database)}", name)
    url = re.fullmatch(_URL, namespace.removeprefix("jdbc:"))
    if url is None or (kind := _scheme(url[1])) not in DEFAULT_PORTS:
        return dataset
    host, port = split_host(url[2])
    database = url[3].partition("?")[0].strip("/")
    # Some producers put the database into the namespace, as a connection URL has it.
    if database and name.count(".") < (1 if kind == "mysql" else 2):
        name = f"{database}.{name}"
    return DatasetName(server_location(kind, host, port, "").rstrip("/"), name)


def split_host(server: str) -> tuple[str, str]:
    """The host and the port, which may be empty."""
    host, colon, port = server.rpartition(":")
    return (host, port) if colon and (port.isdigit() or not port) else (server, "")


def dotted(parts: Sequence[str]) -> str:
    return ".".join(quote(part) if "." in part or '"' in part else part for part in parts)


def _scheme(scheme: str) -> str:
    kind = scheme.lower().partition("+")[0]  # SQLAlchemy adds its driver
    return _SAME_SCHEME.get(kind, kind if kind in DEFAULT_PORTS else scheme.lower())
