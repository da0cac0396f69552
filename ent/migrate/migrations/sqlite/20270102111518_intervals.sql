-- +goose Up
-- create index "dagrun_dag_id_data_interval_end_data_interval_start" to table: "dag_runs"
CREATE INDEX `dagrun_dag_id_data_interval_end_data_interval_start` ON `dag_runs` (`dag_id`, `data_interval_end`, `data_interval_start`);
-- drop index "dataupdate_dataset_id_data_interval_end" from table: "data_updates"
DROP INDEX `dataupdate_dataset_id_data_interval_end`;
-- create index "dataupdate_dataset_id_data_interval_end_data_interval_start" to table: "data_updates"
CREATE INDEX `dataupdate_dataset_id_data_interval_end_data_interval_start` ON `data_updates` (`dataset_id`, `data_interval_end`, `data_interval_start`);

-- +goose Down
-- reverse: create index "dataupdate_dataset_id_data_interval_end_data_interval_start" to table: "data_updates"
DROP INDEX `dataupdate_dataset_id_data_interval_end_data_interval_start`;
-- reverse: drop index "dataupdate_dataset_id_data_interval_end" from table: "data_updates"
CREATE INDEX `dataupdate_dataset_id_data_interval_end` ON `data_updates` (`dataset_id`, `data_interval_end`);
-- reverse: create index "dagrun_dag_id_data_interval_end_data_interval_start" to table: "dag_runs"
DROP INDEX `dagrun_dag_id_data_interval_end_data_interval_start`;
