-- +goose Up
-- modify "dags" table
ALTER TABLE "dags" ADD COLUMN "confined_through" bigint NOT NULL DEFAULT 0;

-- +goose Down
-- reverse: modify "dags" table
ALTER TABLE "dags" DROP COLUMN "confined_through";
