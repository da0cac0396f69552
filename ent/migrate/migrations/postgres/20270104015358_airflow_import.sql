-- +goose Up
-- modify "connections" table
ALTER TABLE "connections" ADD COLUMN "imported_at" timestamptz NULL;
-- modify "dag_runs" table
ALTER TABLE "dag_runs" ADD COLUMN "imported" json NULL;
-- create index "dagrun_dag_id_name" to table: "dag_runs"
CREATE INDEX "dagrun_dag_id_name" ON "dag_runs" ("dag_id", "name");
-- modify "dags" table
ALTER TABLE "dags" ADD COLUMN "imported_at" timestamptz NULL;
-- modify "variables" table
ALTER TABLE "variables" ADD COLUMN "imported_at" timestamptz NULL;

-- +goose Down
-- reverse: modify "variables" table
ALTER TABLE "variables" DROP COLUMN "imported_at";
-- reverse: modify "dags" table
ALTER TABLE "dags" DROP COLUMN "imported_at";
-- reverse: create index "dagrun_dag_id_name" to table: "dag_runs"
DROP INDEX "dagrun_dag_id_name";
-- reverse: modify "dag_runs" table
ALTER TABLE "dag_runs" DROP COLUMN "imported";
-- reverse: modify "connections" table
ALTER TABLE "connections" DROP COLUMN "imported_at";
