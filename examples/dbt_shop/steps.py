"""The steps before and after dbt. The warehouse is a SQLite file."""
import csv
import os
import sqlite3
from contextlib import closing
from pathlib import Path

WAREHOUSE = Path(os.environ.get("TMPDIR", "/tmp"), "freshet-examples", "shop.db")


def load() -> None:
    WAREHOUSE.parent.mkdir(parents=True, exist_ok=True)
    with Path(__file__).with_name("orders.csv").open(encoding="utf-8-sig", newline="") as file, closing(sqlite3.connect(WAREHOUSE)) as db:
        db.execute("DROP TABLE IF EXISTS raw_orders")
        db.execute("CREATE TABLE raw_orders (id INTEGER, country TEXT, cents INTEGER, status TEXT)")
        db.executemany("INSERT INTO raw_orders VALUES (:id, :country, :cents, :status)", csv.DictReader(file))
        db.commit()


def has_rows() -> bool:
    with closing(sqlite3.connect(WAREHOUSE)) as db:
        return bool(db.execute("SELECT count(*) FROM raw_orders").fetchone()[0])


def report() -> None:
    with closing(sqlite3.connect(WAREHOUSE)) as db:
        lines = [f"{country} {cents / 100:.2f}\n" for country, cents in db.execute("SELECT country, cents FROM revenue ORDER BY cents DESC")]
    WAREHOUSE.with_name("revenue.txt").write_text("".join(lines))
