-- +goose Up
-- The columns are added in place. Rebuilding a table would copy all history, and would let IDs be used again.
ALTER TABLE `data_updates` ADD COLUMN `uri` text NOT NULL DEFAULT ('');
ALTER TABLE `datasets` ADD COLUMN `main_id` integer NULL;
ALTER TABLE `datasets` ADD COLUMN `last_update_id` integer NOT NULL DEFAULT (0);
ALTER TABLE `datasets` ADD COLUMN `description` text NOT NULL DEFAULT ('');
ALTER TABLE `datasets` ADD COLUMN `owner` text NOT NULL DEFAULT ('');
ALTER TABLE `datasets` ADD COLUMN `owner_dag` text NOT NULL DEFAULT ('');
ALTER TABLE `datasets` ADD COLUMN `tags` json NULL;
ALTER TABLE `datasets` ADD COLUMN `schema_digest` text NOT NULL DEFAULT ('');
ALTER TABLE `datasets` ADD COLUMN `outdated` bool NOT NULL DEFAULT (false);
ALTER TABLE `dataset_alias` ADD COLUMN `declared` bool NOT NULL DEFAULT (false);
ALTER TABLE `dependencies` ADD COLUMN `uri` text NOT NULL DEFAULT ('');
ALTER TABLE `pending_updates` ADD COLUMN `dormant` bool NOT NULL DEFAULT (false);
DROP INDEX `dataupdate_dataset_id_key`;
DROP INDEX `datasetalias_alias_uri`;
CREATE INDEX `dataupdate_dataset_id_key` ON `data_updates` (`dataset_id`, `key`) WHERE key IS NOT NULL;
CREATE INDEX `dataset_main_id` ON `datasets` (`main_id`) WHERE main_id IS NOT NULL;
CREATE INDEX `dataset_owner_id` ON `datasets` (`owner`, `id`);
CREATE INDEX `dataset_last_update_id_id` ON `datasets` (`last_update_id`, `id`);
CREATE INDEX `dataset_outdated` ON `datasets` (`outdated`) WHERE outdated;
CREATE UNIQUE INDEX `datasetalias_alias_uri_declared` ON `dataset_alias` (`alias`, `uri`, `declared`);
-- create "column_sets" table
CREATE TABLE `column_sets` (`id` integer NOT NULL PRIMARY KEY AUTOINCREMENT, `digest` text NOT NULL, `content` blob NOT NULL);
-- set sequence for "column_sets" table
INSERT INTO sqlite_sequence (name, seq) VALUES ("column_sets", 158913789952);
-- create index "column_sets_digest_key" to table: "column_sets"
CREATE UNIQUE INDEX `column_sets_digest_key` ON `column_sets` (`digest`);
-- create "dataset_columns" table
CREATE TABLE `dataset_columns` (`id` integer NOT NULL PRIMARY KEY AUTOINCREMENT, `dataset_id` integer NOT NULL, `name` text NOT NULL, `type` text NOT NULL DEFAULT (''), `description` text NOT NULL DEFAULT (''), `tags` json NULL);
-- set sequence for "dataset_columns" table
INSERT INTO sqlite_sequence (name, seq) VALUES ("dataset_columns", 163208757248);
-- create index "datasetcolumn_dataset_id" to table: "dataset_columns"
CREATE INDEX `datasetcolumn_dataset_id` ON `dataset_columns` (`dataset_id`);
-- create "dataset_declarations" table
CREATE TABLE `dataset_declarations` (`id` integer NOT NULL PRIMARY KEY AUTOINCREMENT, `uri` text NOT NULL, `canonical` blob NOT NULL, `file` text NOT NULL, `promised_at` datetime NULL, `missed_at` datetime NULL);
-- set sequence for "dataset_declarations" table
INSERT INTO sqlite_sequence (name, seq) VALUES ("dataset_declarations", 167503724544);
-- create index "dataset_declarations_uri_key" to table: "dataset_declarations"
CREATE UNIQUE INDEX `dataset_declarations_uri_key` ON `dataset_declarations` (`uri`);
-- create index "datasetdeclaration_file" to table: "dataset_declarations"
CREATE INDEX `datasetdeclaration_file` ON `dataset_declarations` (`file`);
-- create index "datasetdeclaration_promised_at" to table: "dataset_declarations"
CREATE INDEX `datasetdeclaration_promised_at` ON `dataset_declarations` (`promised_at`);
-- create "merged_ids" table
CREATE TABLE `merged_ids` (`id` integer NOT NULL PRIMARY KEY AUTOINCREMENT, `old_id` integer NOT NULL, `new_id` integer NOT NULL);
-- set sequence for "merged_ids" table
INSERT INTO sqlite_sequence (name, seq) VALUES ("merged_ids", 171798691840);
-- create index "merged_ids_old_id_key" to table: "merged_ids"
CREATE UNIQUE INDEX `merged_ids_old_id_key` ON `merged_ids` (`old_id`);
-- create "schema_periods" table
CREATE TABLE `schema_periods` (`id` integer NOT NULL PRIMARY KEY AUTOINCREMENT, `uri` text NOT NULL, `declared` bool NOT NULL, `digest` text NOT NULL, `first_at` datetime NOT NULL, `last_at` datetime NOT NULL);
-- set sequence for "schema_periods" table
INSERT INTO sqlite_sequence (name, seq) VALUES ("schema_periods", 176093659136);
-- create index "schemaperiod_uri_first_at" to table: "schema_periods"
CREATE INDEX `schemaperiod_uri_first_at` ON `schema_periods` (`uri`, `first_at`);
-- Until now each URI was a dataset of its own. The migration after this one, which is written in Go, merges them.
UPDATE data_updates SET uri = (SELECT d.uri FROM datasets d WHERE d.id = data_updates.dataset_id);
UPDATE dependencies SET uri = (SELECT d.uri FROM datasets d WHERE d.id = dependencies.dataset_id) WHERE dataset_id IS NOT NULL;
UPDATE datasets SET outdated = true;
