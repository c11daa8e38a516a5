"""Transfer operators: where each one's arguments name its source and its target."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from lineage_db.scanner.flow.frames import Frame
from lineage_db.scanner.libraries.airflow.context import Running
from lineage_db.scanner.libraries.stores import address
from lineage_db.scanner.python.values import Symbol, as_list, is_known, text


@dataclass(frozen=True)
class Files:
    """Each field lists the arguments that may hold the value."""

    scheme: str
    bucket: str
    key: str

    def datasets(self, running: Running) -> list[str]:
        bucket, keys = running.get(*self.bucket.split()), as_list(running.get(*self.key.split()))
        paths = [address(self.scheme, bucket, key) for key in keys or [None]]
        return [running.scene.file(path or Symbol("path")) for path in paths]


@dataclass(frozen=True)
class Table:
    name: str
    schema: str = ""
    columns: str = ""
    #: Rows are matched to its columns by name, and not by position.
    by_name: bool = False

    def datasets(self, running: Running) -> list[str]:
        schema = running.get(*self.schema.split())
        names = as_list(running.get(*self.name.split())) or [Symbol("table")]
        return [
            running.scene.table(None if "." in text(name) else schema, text(name).partition("$")[0])
            for name in names
        ]

    def listed(self, running: Running) -> list[str]:
        return column_names(running.get(*self.columns.split()))


@dataclass(frozen=True)
class Query:
    sql: str
    otherwise: Table | None = None


def column_names(fields: Any) -> list[str]:
    """From "a,b", a list of names, or BigQuery's list of fields."""
    listed = fields.split(",") if isinstance(fields, str) else as_list(fields)
    names = [each.get("name") if isinstance(each, dict) else each for each in listed]
    return [text(name).strip() for name in names] if is_known(names) else []


def load(running: Running, files: Sequence[str], table: str, listed: Sequence[str]) -> None:
    storage, at = running.scene.storage, running.scene.at
    for file in files:
        storage.write(
            table, replace(storage.loaded(file, storage.peek(table), listed, at), from_code=True), at
        )


def _transfer(source: Files | Table | Query, target: Files | Table, running: Running) -> None:
    scene = running.scene
    running.sql(running.options.get("preoperator") or running.options.get("mysql_preoperator"))
    targets = target.datasets(running)
    if isinstance(source, Files) and isinstance(target, Table):
        load(running, source.datasets(running), targets[0], target.listed(running))
        return
    for rows in _read(source, running):
        for dataset in targets:
            if isinstance(target, Table) and not target.by_name:
                scene.storage.append_by_position(dataset, rows, scene.at)
            else:
                scene.storage.write(dataset, rows, scene.at, replaces=isinstance(target, Files))


def _read(source: Files | Table | Query, running: Running) -> list[Frame]:
    scene = running.scene
    if isinstance(source, Query):
        sql = next((running.options[key] for key in source.sql.split() if running.options.get(key)), None)
        if sql is None and source.otherwise:
            return _read(source.otherwise, running)
        return [running.rows(sql or Symbol("sql"), scene.defaults)]
    frames = [scene.storage.read(dataset) for dataset in source.datasets(running)]
    listed = source.listed(running) if isinstance(source, Table) else []
    return [frame.select(listed, scene.at) if listed else frame for frame in frames]


def _snowflake_stage(running: Running) -> None:
    stage = "@" + text(running.get("stage")).lstrip("@") + "/" + text(running.get("prefix") or "")
    files = [
        running.scene.file(stage + text(name)) for name in as_list(running.get("files", "s3_keys")) or [""]
    ]
    table = running.scene.table(running.get("table"), defaults=running.defaults)
    load(running, files, table, column_names(running.get("columns_array")))


def _redshift_to_s3(running: Running) -> None:
    table = running.get("table")
    if table and running.options.get("table_as_file_name") is not False:
        running.options["s3_key"] = f"{text(running.options.get('s3_key'))}/{text(table)}_"
    _transfer(Query("select_query", Table("table", "schema")), _S3, running)


_S3 = Files("s3", "s3_bucket", "s3_key")
_GCS_OUT = Files("gs", "bucket", "filename")
_BIGQUERY_OUT = Table("destination_project_dataset_table", columns="schema_fields", by_name=True)
_BIGQUERY_IN = Table("dataset_table source_project_dataset_table", columns="selected_fields")
_TRANSFERS: dict[str, tuple[Files | Table | Query, Files | Table]] = {
    "BigQueryToBigQueryOperator": (Table("source_project_dataset_tables"), _BIGQUERY_OUT),
    "BigQueryToGCSOperator": (_BIGQUERY_IN, Files("gs", "", "destination_cloud_storage_uris")),
    "DatabricksCopyIntoOperator": (Files("", "", "file_location"), Table("table_name")),
    "GCSToBigQueryOperator": (Files("gs", "bucket", "source_objects"), _BIGQUERY_OUT),
    "GCSToGCSOperator": (
        Files("gs", "source_bucket", "source_object source_objects"),
        Files("gs", "destination_bucket source_bucket", "destination_object source_object source_objects"),
    ),
    "GCSToLocalFilesystemOperator": (Files("gs", "bucket", "object_name"), Files("", "", "filename")),
    "GCSToS3Operator": (Files("gs", "gcs_bucket bucket", "prefix"), Files("s3", "", "dest_s3_key")),
    "GenericTransfer": (Query("sql"), Table("destination_table")),
    "LocalFilesystemToGCSOperator": (Files("", "", "src"), Files("gs", "bucket", "dst")),
    "LocalFilesystemToS3Operator": (Files("", "", "filename"), Files("s3", "dest_bucket", "dest_key")),
    "S3CopyObjectOperator": (
        Files("s3", "source_bucket_name", "source_bucket_key"),
        Files("s3", "dest_bucket_name", "dest_bucket_key"),
    ),
    "S3ToGCSOperator": (Files("s3", "bucket", "prefix"), Files("gs", "", "dest_gcs")),
    "S3ToMySqlOperator": (Files("s3", "", "s3_source_key"), Table("mysql_table")),
    "S3ToRedshiftOperator": (_S3, Table("table", "schema", "column_list")),
    "S3ToSqlOperator": (_S3, Table("table", "schema", "column_list")),
    "SFTPToGCSOperator": (
        Files("", "", "source_path"),
        Files("gs", "destination_bucket", "destination_path"),
    ),
    "SFTPToS3Operator": (Files("", "", "sftp_path"), _S3),
    "SqlToS3Operator": (Query("query"), _S3),
    "MySQLToS3Operator": (Query("query"), _S3),
    **{
        f"BigQueryTo{database}Operator": (
            _BIGQUERY_IN,
            Table("target_table_name mysql_table mssql_table", by_name=True),
        )
        for database in ("MsSql", "MySql", "Postgres")
    },
    **{
        f"{database}ToGCSOperator": (Query("sql"), _GCS_OUT)
        for database in ("MSSQL", "MySQL", "Oracle", "Postgres", "Presto", "Trino")
    },
    **{
        f"{database}ToMySqlOperator": (Query("sql"), Table("mysql_table"))
        for database in ("Presto", "Trino", "Vertica")
    },
}
OPERATORS: dict[str, Callable[[Running], None]] = {
    **{name: partial(_transfer, *ends) for name, ends in _TRANSFERS.items()},
    "CopyFromExternalStageToSnowflakeOperator": _snowflake_stage,
    "RedshiftToS3Operator": _redshift_to_s3,
    "S3ToSnowflakeOperator": _snowflake_stage,
}
