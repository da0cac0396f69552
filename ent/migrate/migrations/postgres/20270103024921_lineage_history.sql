-- +goose Up
-- modify "dags" table
ALTER TABLE "dags" ADD COLUMN "absences" json NULL;
-- modify "job_links" table
ALTER TABLE "job_links" ADD COLUMN "named_at" timestamptz NULL, ADD COLUMN "named" bytea NULL, ADD COLUMN "retired" boolean NOT NULL DEFAULT false;
-- When an edge was last named is not known, so it counts from its job's latest run.
UPDATE job_links SET named_at = (SELECT max(r.first_at) FROM outside_runs r WHERE r.job = job_links.job);
