-- +goose Up
-- add column "at" to table: "log_chunks"
ALTER TABLE `log_chunks` ADD COLUMN `at` datetime NULL;

-- +goose Down
-- reverse: add column "at" to table: "log_chunks"
ALTER TABLE `log_chunks` DROP COLUMN `at`;
