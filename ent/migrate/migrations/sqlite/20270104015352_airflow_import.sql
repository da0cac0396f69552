-- +goose Up
-- add column "imported_at" to table: "connections"
ALTER TABLE `connections` ADD COLUMN `imported_at` datetime NULL;
-- add column "imported" to table: "dag_runs"
ALTER TABLE `dag_runs` ADD COLUMN `imported` json NULL;
-- create index "dagrun_dag_id_name" to table: "dag_runs"
CREATE INDEX `dagrun_dag_id_name` ON `dag_runs` (`dag_id`, `name`);
-- add column "imported_at" to table: "variables"
ALTER TABLE `variables` ADD COLUMN `imported_at` datetime NULL;
-- add column "imported_at" to table: "dags"
ALTER TABLE `dags` ADD COLUMN `imported_at` datetime NULL;

-- +goose Down
-- reverse: add column "imported_at" to table: "dags"
ALTER TABLE `dags` DROP COLUMN `imported_at`;
-- reverse: add column "imported_at" to table: "variables"
ALTER TABLE `variables` DROP COLUMN `imported_at`;
-- reverse: create index "dagrun_dag_id_name" to table: "dag_runs"
DROP INDEX `dagrun_dag_id_name`;
-- reverse: add column "imported" to table: "dag_runs"
ALTER TABLE `dag_runs` DROP COLUMN `imported`;
-- reverse: add column "imported_at" to table: "connections"
ALTER TABLE `connections` DROP COLUMN `imported_at`;
