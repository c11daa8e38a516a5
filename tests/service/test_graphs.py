"""Our graph route and Marquez's."""

import uuid

import pytest
from service.made_events import column_lineage, copied, dataset, done, field, path, run_id

pytestmark = pytest.mark.slow


@pytest.fixture
def chain(send):
    """a -> b -> c -> d, and b -> side, which `dim` filters."""
    lineage = column_lineage([field("dim.k", "FILTER")], x=[field("b.x", "IDENTITY")])
    send(
        done(1, ["a"], [copied("a", "b", "x", "y")], job="ab"),
        done(2, ["b"], [copied("b", "c", "x")], job="bc"),
        done(3, ["c"], [copied("c", "d", "x")], job="cd"),
        done(4, ["b", "dim"], [dataset("side", "x", columnLineage=lineage)], job="aside"),
    )


def drawn(graph):
    shown = {
        n["id"]: f"{n['dataset']}.{n['name']}" if n["type"] == "COLUMN" else n["name"] for n in graph["nodes"]
    }
    return sorted(f"{shown[edge['source']]}>{shown[edge['target']]}" for edge in graph["edges"])


def test_each_level_from_each_kind_of_node(chain, get):
    for node_id, parameters, expected in [
        ("dataset:wh:c", {}, ["a>b", "b>c", "c>d"]),
        ("dataset:wh:c", {"direction": "upstream", "depth": 1}, ["b>c"]),
        ("dataset:wh:side", {}, ["a>b", "b>side", "dim>side"]),
        ("dataset:wh:side", {"indirect": False}, ["a>b", "b>side"]),
        ("dataset:wh:b", {"level": "column", "direction": "upstream"}, ["a.x>b.x", "a.y>b.y"]),
        ("dataset:wh:c", {"level": "job", "depth": 1}, ["bc>cd"]),
        ("dataset:wh:c", {"level": "mixed", "depth": 2}, ["b>bc", "bc>c", "c>cd", "cd>d"]),
        ("datasetField:wh:side:x", {}, ["a.x>b.x", "b.x>side.x", "dim.k>side.x"]),
        ("datasetField:wh:b:y", {"level": "dataset", "depth": 1}, ["a>b", "b>c", "b>side"]),
        ("job:jobs:bc", {}, ["ab>bc", "bc>cd"]),
        ("job:jobs:ab", {"depth": 1}, ["ab>aside", "ab>bc"]),
        ("job:jobs:cd", {"level": "column", "depth": 1}, ["c.x>d.x"]),
    ]:
        assert drawn(get("graph", nodeId=node_id, **parameters)) == expected, (node_id, parameters)


def test_ids_are_the_historys_uuids_and_lead_back(chain, con, get):
    for level in ("mixed", "column"):
        graph = get("graph", nodeId="dataset:wh:a", level=level, depth=1)
        assert set(graph) == {"nodes", "edges"}
        for node in graph["nodes"]:
            assert get("graph", nodeId=str(uuid.UUID(node["id"])), depth=0)["nodes"] == [node]
    sql = "SELECT column_id::VARCHAR FROM system_history.lineage_columns WHERE object_name IN ('a', 'b')"
    assert {node["id"] for node in graph["nodes"]} == {key for (key,) in con.execute(sql).fetchall()}


def test_marquez_counts_job_hops_both_ways(chain, get):
    def around(node_id, depth):
        return [
            node["id"].rpartition(":")[2] for node in get("lineage", nodeId=node_id, depth=depth)["graph"]
        ]

    assert around("job:jobs:bc", 0) == ["b", "c", "bc"]
    assert around("dataset:wh:d", 1) == ["b", "c", "d", "bc", "cd"]
    assert around("job:jobs:bc", 1) == ["a", "b", "c", "d", "dim", "side", "ab", "aside", "bc", "cd"]
    job = get("lineage", nodeId="job:jobs:bc", depth=0)["graph"][-1]
    assert job["inEdges"] == [{"origin": "dataset:wh:b", "destination": "job:jobs:bc"}]
    assert job["data"]["latestRun"]["id"] == run_id(2)


def test_marquez_column_graph(chain, get):
    b, c = get("column-lineage", nodeId="datasetField:wh:c:x", depth=1)["graph"]
    assert c["inEdges"] == [{"origin": c["id"], "destination": b["id"]}]
    assert b["outEdges"] == [{"origin": b["id"], "destination": c["id"]}]
    assert (c["data"]["fieldType"], c["data"]["inputFields"][0]["dataset"]) == ("INT", "b")
    both = get("column-lineage", nodeId="dataset:wh:c", withDownstream="True")["graph"]
    assert [node["data"]["dataset"] for node in both] == ["a", "b", "c", "d"]


def test_a_version_has_the_column_lineage_of_its_time(send, http, get):
    send(done(1, [], [copied("old", "t", "x")]), done(2, [], [copied("new", "t", "x")]))
    versions = [each["version"] for each in get(path("wh", "datasets", "t", "versions"))["versions"]]
    graphs = [get("column-lineage", nodeId=f"dataset:wh:t#{version}")["graph"] for version in versions]
    assert [graph[0]["data"]["dataset"] for graph in graphs] == ["new", "old"]
    asked = {"nodeId": f"dataset:wh:t#{versions[0]}", "withDownstream": True}
    assert http.get("column-lineage", params=asked).status_code == 400


@pytest.mark.parametrize(
    ("namespace", "name"),
    [
        ("trino://host:1337", "hive.db.t"),
        ("duckdb://:memory:", "a:b/c"),
        ("s3://bucket", "2025/100%/a%2Fb #1?"),
        ("it's {{ table x }}\n-- é", 'versions/<b>"tags"'),
    ],
)
def test_awkward_names_work_on_every_route(send, http, get, namespace, name):
    send(
        done(
            1,
            [],
            [copied("in", name, "c:d", namespace=namespace) | {"name": name}],
            job=name,
            namespace=namespace,
        )
    )
    table, job = path(namespace, "datasets", name), path(namespace, "jobs", name)
    assert get(path(namespace))["name"] == namespace
    assert (
        get(table)["id"] == get(job)["id"] == get(job)["outputs"][0] == {"namespace": namespace, "name": name}
    )
    assert [get(each)["totalCount"] for each in (f"{table}/versions", f"{job}/versions", f"{job}/runs")] == [
        1,
        1,
        1,
    ]
    assert get(path(namespace).replace("namespaces", "events"))["totalCount"] == 1
    assert http.post(f"{table}/fields/c%3Ad/tags/a%2Fb").status_code == 200
    for kind in ("dataset", "job"):
        (found,) = get("search", q=name, filter=kind)["results"]
        assert found["nodeId"] in [node["id"] for node in get("lineage", nodeId=found["nodeId"])["graph"]]
    for route, key in (("column-lineage", "graph"), ("graph", "nodes")):
        assert len(get(route, nodeId=f"datasetField:{namespace}:{name}:c:d")[key]) == 2


def test_unknown_and_malformed_ids(chain, http):
    for node_id, status in [
        ("dataset:wh:none", 404),
        (run_id(1), 404),
        ("datasetField:wh:a:z", 404),
        ("a", 400),
    ]:
        for route in ("graph", "lineage", "column-lineage"):
            assert http.get(route, params={"nodeId": node_id}).json()["code"] == status
