-- +goose Up
-- modify "log_chunks" table
ALTER TABLE "log_chunks" ADD COLUMN "at" timestamptz NULL;

-- +goose Down
-- reverse: modify "log_chunks" table
ALTER TABLE "log_chunks" DROP COLUMN "at";
