"""The job and the run behind an edge."""

import json
import uuid
from datetime import datetime

import pytest

import lineage_db
from lineage_db.capture.jobs import from_environment

RUN, ROOT_RUN = "f99310b4-3c3c-1a1a-2b2b-c1b95c24ff11", "0a0a0a0a-3c3c-1a1a-2b2b-c1b95c24ff11"
AIRFLOW = {
    "AIRFLOW_CTX_DAG_ID": "daily",
    "AIRFLOW_CTX_TASK_ID": "load",
    "AIRFLOW_CTX_DAG_RUN_ID": "scheduled__2026-01-01",
    "AIRFLOW_CTX_TRY_NUMBER": "1",
}


def processes(con):
    rows = con.execute("SELECT target_object_name, process FROM get_lineage('src', 'TABLE', 'DOWNSTREAM')")
    return {name.rpartition(".")[2]: json.loads(process) for name, process in rows.fetchall()}


def job_names(con):
    return {table: process.get("job_name") for table, process in processes(con).items()}


def parent_of(con, run_id):
    sql = "SELECT parent_run_id FROM system_history.lineage_runs WHERE record_key::VARCHAR = ?"
    return con.execute(sql, [run_id]).fetchone()[0]


def copy(con, table, comment=""):
    con.execute(f"{comment} CREATE TABLE {table} AS FROM src")


def test_a_block_names_the_statements_of_its_connection_and_cursors(con):
    early = con.cursor()
    with con.lineage.job("outer", namespace="shop") as outer:
        late = con.cursor()
        copy(early, "on_early_cursor")
        with late.lineage.job("it's inner") as inner:
            late.table("src").to_table("nested")
            copy(con, "beside")
        con.begin()
        copy(con, "committed_later")
    con.commit()
    with pytest.raises(KeyError), con.lineage.job("failing"):
        raise KeyError
    copy(late, "afterwards")

    assert job_names(con) == {
        "on_early_cursor": "outer",
        "nested": "it's inner",
        "beside": "outer",
        "committed_later": "outer",
        "afterwards": None,
    }
    nested = processes(con)["nested"]
    assert (nested["job_namespace"], nested["run_id"]) == ("shop", inner)
    assert parent_of(con, inner) == outer


def test_a_run_id_is_always_a_uuid(con):
    def run_id(given):
        with con.lineage.job("load", run_id=given) as found:
            return found

    assert run_id(RUN.upper()) == RUN
    assert uuid.UUID(run_id("monday")) == uuid.UUID(run_id("monday")) != uuid.UUID(run_id("tuesday"))
    assert run_id(None) != run_id(None)
    for name in ("", " ", None, 1):
        with pytest.raises(ValueError, match="name"), con.lineage.job(name):
            pass


def test_the_orchestrators_run_is_behind_statements_and_above_named_jobs(folder, monkeypatch):
    monkeypatch.setenv("OPENLINEAGE_PARENT_ID", f"airflow/daily.load/{RUN}")
    with lineage_db.connect() as con:
        con.execute("CREATE TABLE src(a INT)")
        copy(con.cursor(), "t")
        with con.lineage.job("step") as step:
            copy(con, "u")
        t = processes(con)["t"]
        assert (t["job_namespace"], t["job_name"], t["run_id"]) == ("airflow", "daily.load", RUN)
        assert parent_of(con, step) == RUN


def test_openlineage_variables():
    parent = {"run": {"runId": RUN}, "job": {"namespace": "https://host/a", "name": "daily.load"}}
    context = {
        "OPENLINEAGE_CONTEXT": json.dumps({"parent": {**parent, "root": {"run": {"runId": ROOT_RUN}}}})
    }
    ids = {
        "OPENLINEAGE_PARENT_ID": f"https://host/a/daily.load/{RUN}\n",
        "OPENLINEAGE_ROOT_PARENT_ID": f"https://host/a/daily/{ROOT_RUN}",
    }
    job = from_environment(context | AIRFLOW)
    assert (job.namespace, job.name) == ("https://host/a", "daily.load")
    assert (job.run_id, job.parent_run_id) == (RUN, ROOT_RUN)
    assert from_environment(ids | AIRFLOW) == job
    assert from_environment({"OPENLINEAGE_PARENT_ID": ""}) is None


def test_each_try_of_an_airflow_task_is_a_run_under_the_dag_run():
    first, retry = from_environment(AIRFLOW), from_environment(AIRFLOW | {"AIRFLOW_CTX_TRY_NUMBER": "2"})
    assert first == from_environment(AIRFLOW)
    assert (first.namespace, first.name) == ("default", "daily.load")
    assert uuid.UUID(first.run_id) != uuid.UUID(retry.run_id)
    assert first.parent_run_id == retry.parent_run_id is not None


@pytest.mark.parametrize("variable", ["EXECUTION_DATE", "LOGICAL_DATE", "DAG_RUN_ID"])
def test_an_airflow_task_has_the_run_id_that_the_provider_gives_it(variable):
    """The provider's `build_task_instance_ol_run_id` passes these texts to the client's function."""
    static_uuid = pytest.importorskip("openlineage.client.uuid").generate_static_uuid
    date = "2026-03-01T06:30:00.123456+01:00"
    given = f"manual__{date}_aB3x" if variable == "DAG_RUN_ID" else date
    job = from_environment(AIRFLOW | {f"AIRFLOW_CTX_{variable}": given, "OPENLINEAGE_NAMESPACE": "prod"})
    instant = datetime.fromisoformat(date)
    assert job.run_id == str(static_uuid(instant, b"prod.daily.load.1.-1"))
    assert job.parent_run_id == str(static_uuid(instant, b"prod.daily.0"))


@pytest.mark.parametrize("text", ["{", "[]", '{"parent": 1}', "a/b", "//"])
@pytest.mark.parametrize("variable", ["OPENLINEAGE_CONTEXT", "OPENLINEAGE_PARENT_ID"])
def test_an_unreadable_variable_is_passed_over_with_a_warning(warnings, variable, text):
    assert from_environment({variable: text} | AIRFLOW).name == "daily.load"
    assert variable in warnings()[0]


def test_dbts_comment_names_the_job_of_a_whole_script(con):
    def comment(node):
        return f"/* {json.dumps({'app': 'dbt', 'dbt_version': '1.11.0', 'node_id': node})} */"

    con.execute(f"{comment('model.shop.café')} CREATE TABLE t AS FROM src; CREATE TABLE u AS FROM src")
    con.execute(f"CREATE TABLE appended AS FROM src\n{comment('model.shop.last')};")
    copy(con, "no_node", '/* {"app": "dbt", "connection_name": "master"} */')
    assert job_names(con) == {
        "t": "model.shop.café",
        "u": "model.shop.café",
        "appended": "model.shop.last",
        "no_node": None,
    }
    assert processes(con)["t"]["run_id"] == processes(con)["u"]["run_id"]
