-- +goose Up
-- modify "dags" table
ALTER TABLE "dags" ADD COLUMN "renames" json NULL;

-- +goose Down
-- reverse: modify "dags" table
ALTER TABLE "dags" DROP COLUMN "renames";
