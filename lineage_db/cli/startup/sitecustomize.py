"""The first code that a child of `lineage-db run` runs. Python imports a module of this name as it starts.

The child may be a Python of any age, so this file uses no recent syntax.
"""

import os
import sys

try:
    if sys.version_info >= (3, 11) and os.environ.get("LINEAGE_DB_RUN"):
        __import__("lineage_db_children").record_this_process()
finally:
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]

# This file hides any other sitecustomize, so that one runs now. If there is none, Python expects the error.
this_module = sys.modules.pop(__name__)
__import__(__name__)
