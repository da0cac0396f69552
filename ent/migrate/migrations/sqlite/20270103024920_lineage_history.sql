-- +goose Up
ALTER TABLE `dags` ADD COLUMN `absences` json NULL;
ALTER TABLE `job_links` ADD COLUMN `named_at` datetime NULL;
ALTER TABLE `job_links` ADD COLUMN `named` blob NULL;
ALTER TABLE `job_links` ADD COLUMN `retired` bool NOT NULL DEFAULT (false);
-- When an edge was last named is not known, so it counts from its job's latest run.
UPDATE job_links SET named_at = (SELECT max(r.first_at) FROM outside_runs r WHERE r.job = job_links.job);
