"""The redactor hides secrets in their ordinary spellings, and leaves everything else as it is."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import python

from lineage_db.text.redact import scrub, scrub_json, scrub_name, scrub_text, without_credentials
from lineage_db.text.redact.columns import column_key, stored_name
from lineage_db.text.tokens import tokenize

SQL_WITH_SECRETS = r"""
SELECT email, 'hunter2' AS password FROM s
SELECT 'hunter2' "Api Key", 'hunter2'::VARCHAR AS db_pass, CAST('hunter2' AS TEXT) clientSecret
SELECT password: 'hunter2', coalesce(p, 'hunter2') AS pwd, sha256('hunter2' || p) AS password_hash
SELECT CASE WHEN prod THEN 'hunter2' ELSE 'hunter2b' END AS access_token
SELECT 'a' AS name, 'hunter2' AS token UNION ALL SELECT 'b', 'hunter2b' UNION (SELECT 'c', 'hunter2c')
SELECT ['hunter2', 'hunter2b'] AS api_keys, (SELECT 'hunter2') AS secret, 'hunter2' AS pepper
SELECT {private_key: 'hunter2', 'secrets': {'db': 'hunter2'}}, struct_pack(token := 'hunter2')
SELECT MAP{'Authorization': 'Bearer hunter2', 'x-api-key': 'hunter2', 'Cookie': 'id=hunter2'}
SELECT MAP(['user', 'password'], ['bob', 'hunter2']), json_object('user', u, 'password', 'hunter2')
SELECT '{"password": "hunter2"}', '{''token'': ''hunter2''}', $${"a": {"apiKey":"hunter2"}}$$
SELECT E'password=hunter2\n', 'host=h password=''x hunter2''', 'Server=h;Pwd=x hunter2;Uid=me'
SELECT 'https://api.example/v1?q=' || email || '&key=hunter2', 'https://api.example/v1?appid=hunter2'
SELECT 'Bearer ' || 'hunter2', concat('&api_key=', 'hunter2'), 'postgres://bob:' || 'hunter2' || '@db'
SELECT 'postgres://bob:x hunter2@db/x', 'mysql://bob:12/hunter2@db/x', 'ftp://me@corp.com:a/hunter2@h/x'
SELECT 'amqp://bob:a?b#hunter2@h', 'redis://:hunter2@h', 'https://hunter2@github.com/x'
SELECT hmac(email, 'hunter2'), aes_encrypt(email, 'hunter2'), password('hunter2')
FROM s WHERE token IN ('hunter2', 'hunter2b') OR token NOT IN ['hunter2'] OR s.token != 'hunter2'
FROM s WHERE 'hunter2' = "Password" OR lower(token) LIKE 'hunter2%' OR pwd = md5('hunter2')
FROM s WHERE token IS DISTINCT FROM 'hunter2' OR token::TEXT <> 'hunter2' OR token = ANY(['hunter2'])
FROM s WHERE doc->>'token' = 'hunter2' OR h['api_key'] = 'hunter2' OR json_extract(d, '$.a.pwd') = 'hunter2'
FROM s WHERE starts_with(token, 'hunter2') OR CASE token WHEN 'hunter2' THEN 1 END = 1
FROM s WHERE (name, password) = ('bob', 'hunter2') OR password = /* old */ 'hunter2'
FROM s WHERE token BETWEEN 'hunter2' AND 'hunter2b' OR pwd NOT BETWEEN lower('hunter2') AND 'hunter2c'
FROM s WHERE token >= 'hunter2' OR 'hunter2' < pwd OR token ~ 'hunter2'
FROM s WHERE pwd !~~* 'hunter2' OR pwd ^@ 'hunter2'
FROM s WHERE regexp_matches(token, 'hunter2', 'i') OR regexp_full_match(lower(s.pwd), 'hunter2.*')
FROM s WHERE token.regexp_matches('hunter2') OR s.pwd.trim().lower() = 'hunter2' OR strpos(pwd, 'hunter2') > 0
SELECT token::ENUM('hunter2', 'hunter2b') AS a, CAST(pwd AS ENUM('hunter2')), x::ENUM('hunter2') AS secret
FROM s PIVOT (sum(n) FOR token IN ('hunter2', 'hunter2b' AS ours))
FROM settings WHERE name = 'api_key' AND value = 'hunter2'
FROM (VALUES ('bob', 'hunter2'), ('al', 'hunter2b')) AS t(name, password)
WITH logins(name, password) AS (VALUES ('bob', 'hunter2')) FROM logins
INSERT INTO users (name, password) SELECT name, 'hunter2' FROM s
MERGE INTO u USING s ON a = b WHEN NOT MATCHED THEN INSERT (name, token) VALUES (s.name, 'hunter2')
UPDATE users SET name = s.name, password = 'hunter2' FROM s
UPDATE users SET is_ours = token = 'hunter2'
CREATE TABLE t(a INT, password VARCHAR DEFAULT 'hunter2')
CREATE SECRET s (TYPE s3, SECRET 'hunter2', SESSION_TOKEN 'hunter2')
CREATE USER bob IDENTIFIED BY 'hunter2'
CREATE USER bob WITH PASSWORD 'hunter2'
SET s3_secret_access_key TO 'hunter2'
ATTACH 'md:shop?motherduck_token=hunter2' (ENCRYPTION_KEY 'hunter2')
PRAGMA add_parquet_key('k', 'hunter2')
FROM postgres_query('pg', 'SELECT * FROM u WHERE token IN (''hunter2'')')
FROM s -- password: hunter2
FROM s /* curl -u bob:hunter2 */
SELECT 'ghp_hunter2hunter2hunter2hunter2', 'eyJhbGciOiJ.eyJzdWIiOiIx.hunter2'
encrypt(v, password="hunter2")
"""
INNOCENT_SQL = r"""
SELECT password, api_token FROM users WHERE password IS NOT NULL AND token <> '' AND kind = 'a'
SELECT 'bearer' AS token_type, 'x' AS key, 'y' AS primary_key, 'Bob' AS secretary, 'yes' AS passed
FROM s WHERE password_changed_at > '2024-01-01' AND token_symbol = 'ETH' AND input_tokens = 4096
FROM s WHERE kind IN ('password', 'email') AND event = 'password_reset' AND method = 'token'
SELECT doc->>'token' AS token, h['password'] AS password, json_extract_string(d, '$.pwd') AS pwd
SELECT regexp_extract(url, 'token=([^&]+)', 1) AS token, unnest(string_split(text, ' ')) AS token
SELECT CASE WHEN password IS NULL THEN 'missing' ELSE 'set' END AS state, 'no' AS has_password
SELECT CASE WHEN kind = 'api' THEN a ELSE b END AS token, getenv('DB_PASSWORD') AS password
FROM read_csv('users.csv', columns = {'password': 'VARCHAR'}) AS secrets WHERE secrets.kind = 'a'
COPY secrets TO 'secrets.csv' (FORMAT 'csv')
CREATE TABLE credentials AS SELECT 'a' AS x FROM 's3://b/token=USDC/part-?.parquet'
SELECT 'https://shop.example/item?id=' || id, 'http://localhost:8080/a@b', 'Basic plan', 'bearer bonds'
FROM "a" JOIN "b" ON "a"."token" = "b"."token" WHERE url LIKE '%token=%' AND length(token) > 1000
SELECT md5(password), 'web' FROM a JOIN b USING (token) -- the password is hashed
SELECT 'password' AS method, 'web' AS channel, token || '-' || 'suffix' AS label
INSERT INTO users (password, kind) SELECT p, 'admin' FROM s WHERE day = '2024-01-01'
FROM s WHERE length(token) BETWEEN 1000 AND 2000 AND day BETWEEN 'mon' AND 'tue' AND kind = 'a'
SELECT regexp_matches(message, 'password'), how::ENUM('password', 'link') FROM s WHERE token > "other"
SELECT 'abfss://container@account.dfs.core.windows.net/x', 'write to me@example.com'
"""
TEXT_WITH_SECRETS = [
    *r"""
{"password": "x hunter2"}
{\"password\": \"hunter2\"}
{'secrets': {'db': 'hunter2'}, 'passwords': ['hunter2']}
Authorization: Bearer hunter2
curl -H "X-Api-Key: hunter2" -H 'Authorization: Basic hunter2=' https://h/x?sig=hunter2&key=hunter2
PGPASSWORD=hunter2 psql; export AWS_SECRET_ACCESS_KEY="hunter2"
load --db-password hunter2 --token='a hunter2' --api-key=hunter2
password: str = "hunter2"; os.environ["TOKEN"] = f'hunter2'; pwd = os.getenv("PW", "hunter2")
jdbc:sqlserver://h:1433;user=me;password={a;hunter2};x=1 jdbc:oracle:thin:scott/hunter2@h
bob:hunter2@tcp(h:3306)/db password=a&hunter2 AccountKey=a/b+hunter2==;EndpointSuffix=x
<password>hunter2</password>
could not connect to postgres://bob:a/hunter2@h/d
cur.execute("UPDATE u SET a = 1 WHERE token IN ('hunter2')"); q = "SELECT 'hunter2' AS password"
SELECT a FROM t WHERE pwd = md5('hunter2')
""".strip().splitlines(),
    "db:\n  password: two words hunter2\n  user: me",
    "[db]\npassword = hunter2\n",
    'secret = """\nhunter2\n"""',
    "-----BEGIN RSA PRIVATE KEY-----\nMIIhunter2\n-----END RSA PRIVATE KEY-----",
]
INNOCENT_TEXT = """
Binder Error: Referenced column "password" not found. Candidate bindings: "token", "a"
The password of a user, and the token that was last issued
max_tokens=100 token_type=bearer sort_key=day key=color passed=1
select a from t join u on t.token = u.other where password = hashed
http://airflow:8080/log?dag_id=load&task_id=a ask me@example.com
password={{ var.value.pw }} token=${TOKEN} "secret": null
sk-learn-training-pipeline-2024
"""


@pytest.mark.parametrize("sql", SQL_WITH_SECRETS.strip().splitlines())
def test_a_secret_in_sql_is_hidden(sql):
    scrubbed = scrub(sql)
    assert "hunter2" not in scrubbed
    assert scrub(scrubbed) == scrubbed
    words = [[token.text for token in tokenize(text) if token.kind == "word"] for text in (sql, scrubbed)]
    assert words[0] == words[1]


@pytest.mark.parametrize("sql", INNOCENT_SQL.strip().splitlines())
def test_innocent_sql_stays(sql):
    assert scrub(sql) == sql


@pytest.mark.parametrize("text", TEXT_WITH_SECRETS)
def test_a_secret_in_text_is_hidden_in_every_sink(text):
    in_sql = "SELECT '" + text.replace("'", "''") + "'"
    assert "hunter2" not in scrub_text(text) + scrub(in_sql) + str(scrub_json({"note": [text]}))


@pytest.mark.parametrize("text", INNOCENT_TEXT.strip().splitlines())
def test_innocent_text_stays(text):
    assert scrub_text(text) == text


def test_only_the_secret_goes():
    assert scrub("FROM f('host=db password=x user=me') WHERE a = 'b' AND token = 'c'") == (
        "FROM f('host=db password=*** user=me') WHERE a = 'b' AND token = '***'"
    )
    assert scrub_text('{"user": "me", "token": "x", "n": 1}') == '{"user": "me", "token": "***", "n": 1}'
    assert (
        without_credentials("postgres://bob:a b/c@db:5432/shop?sslmode=require") == "postgres://db:5432/shop"
    )
    assert scrub_name("refresh token: step one") == "refresh token: step one"


def test_json_is_judged_by_its_keys_but_not_by_the_names_of_columns():
    secret = {
        "secrets": {"db": ["hunter2"]},
        "env": [{"name": "API_TOKEN", "value": "hunter2"}],
        "headers": [["Authorization", "hunter2"]],
        "argv": ["--password", "hunter2"],
        "by_url": {"postgres://me:hunter2@h/d": 1},
        "fields": {"password": {"inputFields": [{"transformations": [{"description": "a || 'hunter2'"}]}]}},
    }
    assert "hunter2" not in json.dumps(scrub_json(secret))
    innocent = {
        "fields": {"password": {"inputFields": [{"namespace": "n", "name": "t", "field": "token"}]}},
        "schema": [{"name": "password", "type": "VARCHAR"}],
        "keys": ["password", "email"],
        "secret": False,
    }
    assert scrub_json(innocent) == innocent


def test_generated_column_names_stay_apart_and_are_found_again():
    names = ["(a || 'x')", "(a || 'y')", "(a + 41)", "'x'"]
    stored = [stored_name(name, blank=True) for name in names]
    assert [name.partition("#")[0] for name in stored] == ["(a || ?)", "(a || ?)", "(a + ?)", "?"]
    assert list(map(column_key, stored)) == list(map(column_key, names)) and len(set(stored)) == 4
    for heading in ("Revenue (2024)", "men's and women's", "2024", "count_star()", "#1"):
        assert stored_name(heading, blank=True) == heading


PIECES = ["password", "token", "=", ":", "'", '"', "(", ")", "{", "[", ",", " ", "://", "@", "AS", "\\", "x"]
PIECES += ["SELECT", "CASE", "VALUES", "||", "--", "/*", "$$", "?", "&", ".", "IN", "MAP", "\n"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=20).map("".join), min_size=10, max_size=10))
def test_no_text_makes_it_fail(texts):
    for text in texts:
        assert bool(scrub(text)) == bool(scrub_text(text)) == bool(text)


def test_a_statement_with_no_hint_of_a_secret_loads_no_rules():
    code = "import sys, lineage_db.text.redact as r; r.scrub(sys.argv[1]); print(*sys.modules)"
    loaded = python(code, "FROM 's3://b/x' WHERE o_orderkey = '1' AND passengers = author").stdout.split()
    assert [name for name in loaded if ".redact." in name] == ["lineage_db.text.redact.hints"]
