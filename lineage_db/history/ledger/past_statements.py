"""Keeps what an edge said before a later statement changed its expressions or its text, for `as_of`.

Each logic keeps its first and its last text. The texts between them, such as those of a job that has the
date in its SQL, are let go, so the history does not grow with runs.
"""

from __future__ import annotations

from lineage_db.history.ids import derive
from lineage_db.history.ledger.workspace import Workspace
from lineage_db.history.records import Edge, PastStatement

#: Two for each of twenty versions. The newest takes the key of the oldest.
_KEPT = 40


def supersede(workspace: Workspace, known: Edge, edge: Edge, time_us: int, unknown_for_us: int) -> None:
    """`edge` takes the place of `known`, which has the same key. Others may have stood between them."""
    logic_us, text_us = known.logic_us or known.event_us, known.text_us or known.event_us
    edge.logic_us, edge.text_us, edge.past_count = logic_us, text_us, known.past_count or 0
    expressions = _expressions(known)
    is_new_logic = known.logic_hash != edge.logic_hash or expressions != _expressions(edge)
    is_new_logic |= bool(unknown_for_us and any(expressions))
    if time_us <= text_us or not (is_new_logic or known.query_text != edge.query_text):
        return
    edge.text_us = time_us
    if is_new_logic:
        edge.logic_us = time_us
    # A link from a file to a glob has no logic, and there may be thousands of them.
    is_worth_keeping = (known.logic_hash or edge.logic_hash or any(expressions)) and (
        is_new_logic or logic_us == text_us
    )
    if is_worth_keeping and not workspace.node(edge.target_lineage_key).transient:
        past = PastStatement(
            derive("past", known.record_key, edge.past_count % _KEPT),
            known.record_key,
            logic_us,
            text_us,
            time_us - unknown_for_us,
            expressions,
            known.event_us,
            known.query_id,
            known.query_kind,
            known.query_text,
            known.job_namespace,
            known.job_name,
            known.run_id,
        )
        workspace.save(past)
        edge.past_count += 1


def _expressions(edge: Edge) -> list[str | None]:
    return [flow["expression"] for flow in edge.column_flows]
