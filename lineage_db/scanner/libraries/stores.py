"""Uploads and downloads through the hooks and clients of S3 and GCS."""

from __future__ import annotations

from typing import Any

from lineage_db.scanner.flow.frames import Frame
from lineage_db.scanner.libraries.context import ScanContext
from lineage_db.scanner.libraries.data import RowSet
from lineage_db.scanner.python.values import DECLINED, Arguments, Symbol, text

_Argument = tuple[Any, ...]
#: By method: the scheme, the bucket, the key, what is sent or where it lands, and whether it is an upload.
_METHODS: dict[str, tuple[str, _Argument, _Argument, _Argument, bool]] = {
    "load_file": ("s3", (2, "bucket_name"), (1, "key"), (0, "filename"), True),
    "load_string": ("s3", (2, "bucket_name"), (1, "key"), (0, "string_data"), True),
    "load_bytes": ("s3", (2, "bucket_name"), (1, "key"), (0, "bytes_data"), True),
    "load_file_obj": ("s3", (2, "bucket_name"), (1, "key"), (0, "file_obj"), True),
    "read_key": ("s3", (1, "bucket_name"), (0, "key"), (None,), False),
    "put_object": ("s3", (None, "Bucket"), (None, "Key"), (None, "Body"), True),
    "get_object": ("s3", (None, "Bucket"), (None, "Key"), (None,), False),
    "upload_file": ("s3", (1, "Bucket"), (2, "Key"), (0, "Filename"), True),
    "download_file": ("s3", (0, "Bucket", "bucket_name"), (1, "Key", "key"), (2, "Filename"), False),
    "upload": ("gs", (0, "bucket_name"), (1, "object_name"), (2, "filename", "data"), True),
    "download": ("gs", (0, "bucket_name"), (1, "object_name"), (2, "filename"), False),
}


class _Download(Symbol):
    """An object's content. However it is unwrapped and decoded, it reads as the object."""

    def attribute(self, name: str) -> Any:
        return self

    def item(self, key: Any) -> Any:
        return self

    def text(self) -> str:
        return self.name


def address(scheme: str, bucket: Any, key: Any) -> str:
    path = "" if key is None else text(key)
    if "://" in path or bucket is None:
        return path
    return f"{scheme}://{text(bucket).removeprefix(scheme + '://').rstrip('/')}/{path.lstrip('/')}"


def call(scan: ScanContext, function: Symbol, call: Arguments) -> Any:
    if isinstance(function, _Download):
        return function
    if function.name in ("StringIO", "BytesIO") and isinstance(call.get(0), RowSet | _Download):
        return call.get(0)
    if function.name == "getvalue" and function.parent:
        return function.parent.memory.get("rows", DECLINED)
    if function.name not in _METHODS or not any(
        word in function.path.lower() for word in ("s3", "gcs", "boto3")
    ):
        return DECLINED
    scheme, bucket, key, local, uploads = _METHODS[function.name]
    remote, content = address(scheme, call.get(*bucket), call.get(*key)), call.get(*local)
    content = content.memory.get("rows", content) if isinstance(content, Symbol) else content
    storage = scan.storage
    if uploads and isinstance(content, RowSet):
        storage.write(scan.file(remote), content.frame, scan.at, replaces=True)
    elif uploads and function.name not in ("load_file", "upload_file") and "filename" not in call.kwargs:
        storage.write(scan.file(remote), Frame(from_code=True), scan.at)
    elif content is None:
        return _Download(remote)
    else:
        source, target = (content, remote) if uploads else (remote, content)
        storage.write(scan.file(target), storage.read(scan.file(source)), scan.at, replaces=True)
    return None
