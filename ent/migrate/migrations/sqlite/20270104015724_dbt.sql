-- +goose Up
-- add column "dbt_doc" to table: "dataset_profiles"
ALTER TABLE `dataset_profiles` ADD COLUMN `dbt_doc` blob NULL;
-- create "model_runs" table
CREATE TABLE `model_runs` (`id` integer NOT NULL PRIMARY KEY AUTOINCREMENT, `try_number` integer NOT NULL, `model` text NOT NULL, `uri` text NOT NULL, `checksum` text NOT NULL, `state` text NOT NULL, `started_at` datetime NULL, `ended_at` datetime NULL, `row_count` integer NULL, `error` text NOT NULL, `compiled_sql` text NOT NULL, `instance_id` integer NOT NULL, CONSTRAINT `model_runs_task_instances_model_runs` FOREIGN KEY (`instance_id`) REFERENCES `task_instances` (`id`) ON DELETE CASCADE);
-- set sequence for "model_runs" table
INSERT INTO sqlite_sequence (name, seq) VALUES ("model_runs", 188978561024);
-- create index "modelrun_instance_id_try_number_model" to table: "model_runs"
CREATE UNIQUE INDEX `modelrun_instance_id_try_number_model` ON `model_runs` (`instance_id`, `try_number`, `model`);
-- create "task_lineages" table
CREATE TABLE `task_lineages` (`id` integer NOT NULL PRIMARY KEY AUTOINCREMENT, `task_name` text NOT NULL, `action` text NOT NULL, `scope` text NOT NULL, `at` datetime NOT NULL, `latest` bool NOT NULL, `content` blob NOT NULL, `dag_id` integer NOT NULL, CONSTRAINT `task_lineages_dags_task_lineages` FOREIGN KEY (`dag_id`) REFERENCES `dags` (`id`) ON DELETE CASCADE);
-- set sequence for "task_lineages" table
INSERT INTO sqlite_sequence (name, seq) VALUES ("task_lineages", 193273528320);
-- create index "tasklineage_dag_id_task_name" to table: "task_lineages"
CREATE INDEX `tasklineage_dag_id_task_name` ON `task_lineages` (`dag_id`, `task_name`);

-- +goose Down
-- reverse: create index "tasklineage_dag_id_task_name" to table: "task_lineages"
DROP INDEX `tasklineage_dag_id_task_name`;
-- reverse: set sequence for "task_lineages" table
UPDATE sqlite_sequence SET seq = 0 WHERE name = "task_lineages";
-- reverse: create "task_lineages" table
DROP TABLE `task_lineages`;
-- reverse: create index "modelrun_instance_id_try_number_model" to table: "model_runs"
DROP INDEX `modelrun_instance_id_try_number_model`;
-- reverse: set sequence for "model_runs" table
UPDATE sqlite_sequence SET seq = 0 WHERE name = "model_runs";
-- reverse: create "model_runs" table
DROP TABLE `model_runs`;
-- reverse: add column "dbt_doc" to table: "dataset_profiles"
ALTER TABLE `dataset_profiles` DROP COLUMN `dbt_doc`;
