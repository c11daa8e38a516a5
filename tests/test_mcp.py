"""The MCP server, asked by the official client over standard input and output."""

import json
import os
import sys

import anyio
import duckdb
import pytest
from mcp import Client, StdioServerParameters

import lineage_db

PIPELINE = """
CREATE TABLE people(id INT, email TEXT, age INT);
COMMENT ON COLUMN people.email IS 'Where receipts go';
CREATE TABLE mail AS SELECT id, md5(email) AS hashed, email AS address FROM people WHERE age > 17;
"""


def serve(conversation):
    arguments = ["-m", "lineage_db", "mcp", "d.duckdb"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def talk():
        async with Client(server, read_timeout_seconds=120) as client:

            async def ask(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                if result.is_error:
                    return result.content[0].text
                assert json.loads(result.content[0].text) == result.structured_content
                return result.structured_content

            await conversation(client, ask)

    anyio.run(talk)


def values(reply, *fields):
    return [tuple(str(row.get(field)).removeprefix("d.main.") for field in fields) for row in reply["rows"]]


async def answers(client, ask):
    tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == [
        "search",
        "schema",
        "trace",
        "impact",
        "tags",
        "coverage",
        "check",
    ]
    assert all(tool.description and tool.annotations.read_only_hint for tool in tools)
    assert values(await ask("search", text="Receipts mail.a"), "object_name", "column_name") == [
        ("mail", "address")
    ]
    assert values(await ask("schema", name="mail"), "column_name", "data_type", "tags")[2:] == [
        ("hashed", "VARCHAR", "['pii']"),
        ("address", "VARCHAR", "['pii']"),
    ]
    traced = await ask("trace", name="mail.hashed")
    assert values(traced, "source_column_name", "expression") == [("email", "md5(email)")]
    assert (traced["gaps"], traced["caveat"]) == ([], None)
    assert ("mail", "id", "ROWS") in values(
        await ask("impact", name="people.age"), "object_name", "column_name", "effect"
    )
    assert ("hashed", "True") in values(await ask("tags", tag="pii"), "column_name", "masked")
    assert 'is named "peple"' in await ask("impact", name="peple")
    assert "200" in await ask("tags", limit=10**6)


async def checks(ask):
    checked = await ask("check", sql="SELECT 1;\nALTER TABLE people DROP age")
    assert checked["breaks"] == 1 and values(checked, "finding", "at", "object_name") == [
        ("BREAK", "sql:2", "mail")
    ]
    for sql in ("ATTACH 'd.duckdb' AS real", "CREATE TABLE t AS FROM read_text('notes.txt')"):
        assert values(await ask("check", sql=sql), "finding") == [("NOTE",)]
    await ask("check", sql="COPY people TO 'out.csv'")
    assert "either" in await ask("check")


async def follows_a_writer(ask):
    wide = ", ".join(f"id + {number} AS c{number}" for number in range(300))
    with lineage_db.connect("d.duckdb") as writer:  # it locks the file while the server answers
        writer.execute(f"CREATE TABLE wide AS SELECT {wide} FROM mail")
        first = await ask("impact", name="people.id", limit=200)
    assert first["total"] == 303 and len(json.dumps(first)) < 22_000
    assert first["next_offset"] == len(first["rows"])
    assert (await ask("impact", name="people.id", offset=300))["next_offset"] is None

    with duckdb.connect("d.duckdb") as plain:
        plain.execute("CREATE TABLE old AS FROM mail")
    blind = await ask("impact", name="old")
    assert blind["rows"] == [] and "unknown" in blind["caveat"]
    assert [(gap["code"], "source" in gap["remedy"]) for gap in blind["gaps"]] == [("UNKNOWN_ORIGIN", True)]
    assert values(await ask("coverage"), "object_name", "status")[0] == ("old", "UNKNOWN")


@pytest.mark.slow
def test_a_session(folder):
    with lineage_db.connect("d.duckdb") as con:
        con.execute(PIPELINE)
        con.lineage.tag("people.email", "pii")
    (folder / "notes.txt").write_text("not for the assistant")
    before = {path: path.read_bytes() for path in folder.iterdir()}

    async def conversation(client, ask):
        await answers(client, ask)
        await checks(ask)
        assert {path: path.read_bytes() for path in folder.iterdir()} == before
        await follows_a_writer(ask)

    serve(conversation)
