-- +goose Up
-- create "check_results" table
CREATE TABLE `check_results` (`id` integer NOT NULL PRIMARY KEY AUTOINCREMENT, `uri` text NOT NULL, `name` text NOT NULL, `state` text NOT NULL, `message` text NOT NULL, `source` text NOT NULL, `column_name` text NOT NULL, `at` datetime NOT NULL, `key` text NOT NULL, `reporter` text NOT NULL, `latest` bool NOT NULL, `run_id` integer NOT NULL, `try_number` integer NOT NULL, `instance_id` integer NULL, CONSTRAINT `check_results_task_instances_check_results` FOREIGN KEY (`instance_id`) REFERENCES `task_instances` (`id`) ON DELETE CASCADE);
-- set sequence for "check_results" table
INSERT INTO sqlite_sequence (name, seq) VALUES ("check_results", 180388626432);
-- create index "checkresult_uri_name" to table: "check_results"
CREATE INDEX `checkresult_uri_name` ON `check_results` (`uri`, `name`) WHERE latest;
-- create index "checkresult_uri_at" to table: "check_results"
CREATE INDEX `checkresult_uri_at` ON `check_results` (`uri`, `at`);
-- create index "checkresult_key_uri" to table: "check_results"
CREATE INDEX `checkresult_key_uri` ON `check_results` (`key`, `uri`);
-- create index "checkresult_instance_id_try_number" to table: "check_results"
CREATE INDEX `checkresult_instance_id_try_number` ON `check_results` (`instance_id`, `try_number`) WHERE instance_id IS NOT NULL;

-- +goose Down
-- reverse: create index "checkresult_instance_id_try_number" to table: "check_results"
DROP INDEX `checkresult_instance_id_try_number`;
-- reverse: create index "checkresult_key_uri" to table: "check_results"
DROP INDEX `checkresult_key_uri`;
-- reverse: create index "checkresult_uri_at" to table: "check_results"
DROP INDEX `checkresult_uri_at`;
-- reverse: create index "checkresult_uri_name" to table: "check_results"
DROP INDEX `checkresult_uri_name`;
-- reverse: set sequence for "check_results" table
UPDATE sqlite_sequence SET seq = 0 WHERE name = "check_results";
-- reverse: create "check_results" table
DROP TABLE `check_results`;
