-- +goose Up
-- add column "groups" to table: "users"
ALTER TABLE `users` ADD COLUMN `groups` json NULL;
-- add column "groups_expire_at" to table: "users"
ALTER TABLE `users` ADD COLUMN `groups_expire_at` datetime NULL;
-- create index "user_subject" to table: "users"
CREATE INDEX `user_subject` ON `users` (`subject`);
-- create "user_groups" table
CREATE TABLE `user_groups` (`id` integer NOT NULL PRIMARY KEY AUTOINCREMENT, `name` text NOT NULL, `description` text NOT NULL DEFAULT (''), `grants` json NOT NULL);
-- set sequence for "user_groups" table
INSERT INTO sqlite_sequence (name, seq) VALUES ("user_groups", 154618822656);
-- create index "user_groups_name_key" to table: "user_groups"
CREATE UNIQUE INDEX `user_groups_name_key` ON `user_groups` (`name`);

-- +goose Down
-- reverse: create index "user_groups_name_key" to table: "user_groups"
DROP INDEX `user_groups_name_key`;
-- reverse: set sequence for "user_groups" table
UPDATE sqlite_sequence SET seq = 0 WHERE name = "user_groups";
-- reverse: create "user_groups" table
DROP TABLE `user_groups`;
-- reverse: create index "user_subject" to table: "users"
DROP INDEX `user_subject`;
-- reverse: add column "groups_expire_at" to table: "users"
ALTER TABLE `users` DROP COLUMN `groups_expire_at`;
-- reverse: add column "groups" to table: "users"
ALTER TABLE `users` DROP COLUMN `groups`;
