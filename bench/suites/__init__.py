"""The suites, in the order in which they run.

Each has `run(context)`. One that only searches pgvector's indexes names them in
`shared_indexes(context)`, so that they can be built ahead of time.
"""

from importlib import import_module

NAMES = (
    "builds",
    "search",
    "defaults",
    "clients",
    "compact",
    "memory",
    "filters",
    "choices",
    "scale",
    "tenants",
    "types",
    "writes",
    "churn",
    "functions",
)
SUITES = {name: import_module(f"{__name__}.{name}") for name in NAMES}
