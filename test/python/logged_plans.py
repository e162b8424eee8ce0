"""The plans that a server really ran, whichever client sent the query."""

import json
import re

from plans import plan_nodes

from tools import process

_SETTINGS = {
    "session_preload_libraries": "auto_explain",
    "auto_explain.log_min_duration": 0,
    "auto_explain.log_analyze": "on",
    "auto_explain.log_timing": "off",
    "auto_explain.log_format": "json",
}


class PlanLog:
    """Makes the new sessions of a database log their plans, and reads those."""

    def __init__(self, server, dbname):
        self.server = server
        commands = (
            f"ALTER DATABASE {dbname} SET {name} = {value};" for name, value in _SETTINGS.items()
        )
        server.psql("".join(commands))
        self.forget()

    def forget(self):
        self._start = self.server.log_path.stat().st_size

    def searches(self):
        """The nodes of each plan that has ordered rows by a distance since the last forget()."""
        with self.server.log_path.open("rb") as log:
            log.seek(self._start)
            text = log.read().decode(errors="replace")
        entries = re.findall(r"plan:\n(\t\{\n.*?\n\t\})\n", text, re.S)
        plans = (list(plan_nodes(json.loads(entry)["Plan"])) for entry in entries)
        return [nodes for nodes in plans if any(map(_orders_by_distance, nodes))]

    def take_search(self):
        """The one such plan. It is logged as its portal closes, maybe after the rows are sent."""
        process.wait_until(self.searches, "a search to be logged", timeout=10)
        (nodes,) = self.searches()
        self.forget()
        return nodes


def _orders_by_distance(node):
    keys = str([node.get("Order By"), node.get("Sort Key")])
    return re.search(r"<[-#=+~%]>|_distance\(|inner_product\(", keys)
