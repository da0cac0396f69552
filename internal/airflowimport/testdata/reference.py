"""Records the task states that Airflow's own dag.test() gives for its example DAGs.

Usage: reference.py OUT LOGICAL_DATE RUNS

RUNS is a JSON object from each DAG's name to its conf. DAGs that OUT already holds are not run again.
"""

from __future__ import annotations

import functools
import json
import os
import sys
from datetime import datetime
from pathlib import Path

os.environ["AIRFLOW__CORE__LOAD_EXAMPLES"] = "True"

from airflow import __version__, example_dags
from airflow.models.dagbag import DagBag
from airflow.utils import db


def prepare() -> DagBag:
    db.initdb()
    db.create_default_connections()
    bag = DagBag(example_dags.__path__[0], include_examples=False)
    if __version__.startswith("2."):
        bag.sync_to_db()
        return bag
    from airflow.dag_processing.bundles.manager import DagBundlesManager
    from airflow.models.dagbag import sync_bag_to_db
    from airflow.sdk.execution_time import supervisor

    # dag.test() would build its API server anew for each task, which takes a second.
    supervisor.in_process_api_server = functools.cache(supervisor.in_process_api_server)
    DagBundlesManager().sync_bundles_to_db()
    sync_bag_to_db(bag, "example_dags", None)
    return bag


def main(out: str, logical_date: str, runs: str) -> None:
    file = Path(out)
    states: dict[str, dict[str, str]] = json.loads(file.read_text()) if file.exists() else {}
    confs = {name: conf for name, conf in json.loads(runs).items() if name not in states}
    if not confs:
        return
    bag = prepare()
    for name, conf in sorted(confs.items()):
        run = bag.dags[name].test(**{"execution_date" if __version__.startswith("2.") else "logical_date": datetime.fromisoformat(logical_date)}, run_conf=conf)
        states[name] = {f"{ti.task_id}[{ti.map_index}]": str(ti.state or "none").upper() for ti in run.get_task_instances()}
        file.write_text(json.dumps(states, indent=1, sort_keys=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
