-- +goose Up
-- add column "renames" to table: "dags"
ALTER TABLE `dags` ADD COLUMN `renames` json NULL;

-- +goose Down
-- reverse: add column "renames" to table: "dags"
ALTER TABLE `dags` DROP COLUMN `renames`;
