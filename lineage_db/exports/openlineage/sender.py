"""Hands events to the official client, whose configuration picks the transport."""

from __future__ import annotations

import copy
import re
import threading
from queue import SimpleQueue
from typing import Any

from lineage_db.errors import LineageError
from lineage_db.exports.openlineage.facets import Json

try:
    import attrs
    from openlineage.client import OpenLineageClient, event_v2
    from openlineage.client.transport.http import HttpConfig, HttpTransport
    from requests.adapters import HTTPAdapter
except ImportError as error:
    raise LineageError(
        "sending OpenLineage events needs an extra: install lineage-db[openlineage]"
    ) from error

_THREAD = "lineage_db openlineage request"
#: The server is well, and will never take this event.
_REFUSALS = (400, 413, 422)
#: Whatever a transport's message holds of a URL, a header or a key must not reach a log.
_REASON = re.compile(r"Connection refused|timed out|Name or service not known|CERTIFICATE_VERIFY_FAILED")


class SendError(LineageError):
    def __init__(self, cause: BaseException) -> None:
        while cause.__cause__ is not None and isinstance(cause, RuntimeError):
            cause = cause.__cause__
        status = getattr(getattr(cause, "response", None), "status_code", None)
        reason = _REASON.search(str(cause))
        super().__init__(f"HTTP {status}" if status else reason[0] if reason else type(cause).__name__)
        self.is_refusal = status in _REFUSALS


class Sender:
    """Only `abort` may be called while another thread sends."""

    def __init__(self, client: Any = None) -> None:
        """A client that is given stays as it is, and is left open."""
        self._owns_client = client is None
        if client is None:
            try:
                client = OpenLineageClient()
            except Exception as error:
                raise LineageError(
                    f"the OpenLineage configuration cannot be used: it raised {type(error).__name__}"
                ) from error
        elif not callable(getattr(client, "emit", None)):
            raise LineageError(f"openlineage must be True or a client, not {type(client).__name__}")
        self._original = getattr(client, "transport", None)
        kind = getattr(self._original, "kind", None)
        self.is_disabled = kind == "noop"
        #: With no configuration the client falls back on logging the events.
        self.has_destination = not self.is_disabled and not (
            self._owns_client and kind == "console" and not client.config.transport
        )
        self._adapters: list[HTTPAdapter] = []
        self._is_aborted = False
        self._answers = SimpleQueue[bool | BaseException]()
        self._client = client
        if type(client) is OpenLineageClient:
            self._client = copy.copy(client)
            self._client.transport = self._without_retries(client.transport)

    def send(self, event: Json) -> bool:
        """False if one of the client's filters dropped the event.

        The request has a thread of its own, so that `abort` can end the wait whatever the transport is.
        """
        answers = self._answers = SimpleQueue[bool | BaseException]()
        if self._is_aborted:
            raise SendError(TimeoutError())
        request = threading.Thread(target=self._emit, args=(event, answers), name=_THREAD, daemon=True)
        try:
            request.start()
        except RuntimeError:  # the interpreter is exiting
            self._emit(event, answers)
        answer = answers.get()
        if request.ident and not self._is_aborted:
            request.join()
        if isinstance(answer, BaseException):
            raise SendError(answer) from answer
        return answer

    def abort(self) -> None:
        """Fail the `send` that is under way, and all later ones. Its request goes on until its timeout."""
        self._is_aborted = True
        self._answers.put(TimeoutError("timed out"))

    def hang_up(self) -> None:
        """Close idle connections. The next event opens one again."""
        for adapter in self._adapters:
            adapter.close()

    def close(self, timeout: float) -> None:
        self.hang_up()
        if self._owns_client and self._original is not None:
            self._original.close(timeout)

    def _emit(self, event: Json, answers: SimpleQueue[bool | BaseException]) -> None:
        try:
            typed, client = _typed(event), self._client
            is_wanted = not isinstance(client, OpenLineageClient) or client.filter_event(typed) is not None
            if is_wanted:
                client.emit(typed)
            answers.put(is_wanted)
        except BaseException as error:
            answers.put(error)

    def _without_retries(self, transport: Any) -> Any:
        """The same destination, tried once for each `send`. `async_http` would hide failures."""
        if transport.kind == "composite":
            transport = copy.copy(transport)
            transport.transports = [self._without_retries(each) for each in transport.transports]
            return transport
        if type(transport) is not HttpTransport and transport.kind != "async_http":
            return transport
        given = attrs.asdict(transport.config, recurse=False)
        if given.get("session") or given.get("adapter"):
            return transport
        self._adapters.append(HTTPAdapter())
        settings = {name: given[name] for name in attrs.fields_dict(HttpConfig) if name in given}
        return HttpTransport(HttpConfig(**{**settings, "adapter": self._adapters[-1]}))


def _typed(event: Json) -> Any:
    """The client refuses a plain dict, but its facets may be."""
    fields = {name: value for name, value in event.items() if name != "schemaURL"}
    if "dataset" in fields:
        return event_v2.DatasetEvent(**{**fields, "dataset": event_v2.StaticDataset(**fields["dataset"])})
    fields["job"] = event_v2.Job(**copy.deepcopy(fields["job"]))
    fields["inputs"] = [event_v2.InputDataset(**each) for each in fields["inputs"]]
    fields["outputs"] = [event_v2.OutputDataset(**each) for each in fields["outputs"]]
    if "run" not in fields:
        return event_v2.JobEvent(**fields)
    fields["run"] = event_v2.Run(**copy.deepcopy(fields["run"]))
    fields["eventType"] = event_v2.RunState(fields["eventType"])
    return event_v2.RunEvent(**fields)
