-- +goose Up
-- disable the enforcement of foreign-keys constraints
PRAGMA foreign_keys = off;
-- create "new_dags" table
CREATE TABLE `new_dags` (`id` integer NOT NULL PRIMARY KEY AUTOINCREMENT, `name` text NOT NULL, `description` text NOT NULL DEFAULT (''), `owner` text NOT NULL DEFAULT (''), `tags` json NOT NULL, `schedule` text NOT NULL DEFAULT (''), `timezone` text NOT NULL DEFAULT (''), `paused` bool NOT NULL, `active` bool NOT NULL, `file` text NOT NULL DEFAULT (''), `synced` bool NOT NULL, `version` integer NOT NULL DEFAULT (0), `version_id` integer NOT NULL, `confined_through` integer NOT NULL DEFAULT (0), `registered_at` datetime NOT NULL, `awake_at` datetime NOT NULL, `last_interval` json NULL);
-- set sequence for "new_dags" table
INSERT INTO sqlite_sequence (name, seq) VALUES ("new_dags", 12884901888);
-- copy rows from old table "dags" to new temporary table "new_dags"
INSERT INTO `new_dags` (`id`, `name`, `description`, `owner`, `tags`, `schedule`, `timezone`, `paused`, `active`, `file`, `synced`, `version`, `version_id`, `registered_at`, `awake_at`, `last_interval`) SELECT `id`, `name`, `description`, `owner`, `tags`, `schedule`, `timezone`, `paused`, `active`, `file`, `synced`, `version`, `version_id`, `registered_at`, `awake_at`, `last_interval` FROM `dags`;
-- drop "dags" table after copying rows
DROP TABLE `dags`;
-- rename temporary table "new_dags" to "dags"
ALTER TABLE `new_dags` RENAME TO `dags`;
-- create index "dags_name_key" to table: "dags"
CREATE UNIQUE INDEX `dags_name_key` ON `dags` (`name`);
-- enable back the enforcement of foreign-keys constraints
PRAGMA foreign_keys = on;

-- +goose Down
-- reverse: create index "dags_name_key" to table: "dags"
DROP INDEX `dags_name_key`;
-- reverse: set sequence for "new_dags" table
UPDATE sqlite_sequence SET seq = 0 WHERE name = "new_dags";
-- reverse: create "new_dags" table
DROP TABLE `new_dags`;
