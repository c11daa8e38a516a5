"""Validates requests with OpenMetadata's own models. It runs in a venv that has `openmetadata-ingestion`.

It reads a JSON array of [path, body] from standard input, and prints what is wrong.
"""

import importlib
import importlib.machinery
import json
import sys
import types

MODELS = {
    "services/databaseServices": "services.createDatabaseService",
    "databases": "data.createDatabase",
    "databaseSchemas": "data.createDatabaseSchema",
    "tables": "data.createTable",
    "classifications": "classification.createClassification",
    "tags": "classification.createTag",
    "lineage": "lineage.addLineage",
}

if __name__ == "__main__":
    # The package's own __init__ imports its connectors. The models need only pydantic.
    package = sys.modules["metadata"] = types.ModuleType("metadata")
    package.__path__ = list(importlib.machinery.PathFinder.find_spec("metadata").submodule_search_locations)
    for path, body in json.load(sys.stdin):
        name = MODELS[path.removeprefix("/api/v1/")]
        kind = name.rpartition(".")[2]
        model = getattr(
            importlib.import_module(f"metadata.generated.schema.api.{name}"),
            f"{kind[0].upper()}{kind[1:]}Request",
        )
        try:
            model.model_validate(body)
        except ValueError as error:
            print(path, " ".join(str(error).split())[:500])
