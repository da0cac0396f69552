-- +goose Up
-- The columns are added in place. Rebuilding a table would copy all history, and would let IDs be used again.
ALTER TABLE `backfills` ADD COLUMN `tally` json NULL;
ALTER TABLE `dag_runs` ADD COLUMN `stop_cause` text NULL;
CREATE INDEX `dagrun_stop_cause` ON `dag_runs` (`stop_cause`) WHERE stop_cause IS NOT NULL;
ALTER TABLE `dags` ADD COLUMN `scheduled_from` datetime NULL;
ALTER TABLE `dags` ADD COLUMN `history` json NULL;
ALTER TABLE `data_updates` ADD COLUMN `withdrawn_at` datetime NULL;
ALTER TABLE `data_updates` ADD COLUMN `pending_for` json NULL;
ALTER TABLE `outside_runs` ADD COLUMN `try_number` integer NULL;
ALTER TABLE `run_inputs` ADD COLUMN `undone` bool NOT NULL DEFAULT (false);
ALTER TABLE `run_inputs` ADD COLUMN `partial_from` datetime NULL;
ALTER TABLE `task_instances` ADD COLUMN `stop_cause` text NULL;
CREATE INDEX `taskinstance_stop_cause` ON `task_instances` (`stop_cause`) WHERE stop_cause IS NOT NULL;
-- Until now only the error told what had stopped a run or a task instance.
UPDATE task_instances SET stop_cause = 'CANCELED' WHERE state IN ('FAILED', 'SKIPPED') AND error LIKE 'the run was stopped: %';
UPDATE task_instances SET stop_cause = 'GAVE_UP' WHERE state = 'FAILED' AND runner = '' AND error LIKE 'timed out after %';
UPDATE dag_runs SET stop_cause = CASE WHEN error LIKE 'timed out after %' THEN 'GAVE_UP' ELSE 'CANCELED' END WHERE error <> '' AND kind <> 'TRACKED';
UPDATE dags SET scheduled_from = (SELECT min(r.logical_date) FROM dag_runs r WHERE r.dag_id = dags.id AND r.kind = 'SCHEDULED');
-- The updates of a task that was cleared or marked, or that it has since made again, stop counting.
UPDATE data_updates SET withdrawn_at = coalesce((SELECT r.cleared_at FROM dag_runs r WHERE r.id = data_updates.run_id), at)
  WHERE run_id IS NOT NULL AND (
    EXISTS (SELECT 1 FROM task_instances t WHERE t.run_id = data_updates.run_id AND t.task_name = data_updates.task_name AND t.callback = ''
      AND (t.state || '' NOT IN ('SUCCESS', 'SKIPPED', 'REMOVED') OR t.stop_cause || '' = 'CANCELED'))
    OR NOT EXISTS (SELECT 1 FROM task_instances t WHERE t.run_id = data_updates.run_id AND t.task_name = data_updates.task_name AND t.callback = ''
      AND t.state || '' IN ('SUCCESS', 'REMOVED'))
    OR EXISTS (SELECT 1 FROM data_updates later WHERE later.run_id = data_updates.run_id AND later.task_name = data_updates.task_name
      AND later.dataset_id + 0 = data_updates.dataset_id AND later.id > data_updates.id));
UPDATE dag_runs SET cleared_at = coalesce(ended_at, created_at)
  WHERE cleared_at IS NULL AND id IN (SELECT run_id FROM data_updates WHERE withdrawn_at IS NOT NULL);
DELETE FROM pending_updates WHERE update_id IN (SELECT id FROM data_updates WHERE withdrawn_at IS NOT NULL);
-- Until now only the times told whether what a run took had been cleared since.
UPDATE run_inputs SET undone = true WHERE kind <> 'TRIGGER'
  AND EXISTS (SELECT 1 FROM dag_runs r WHERE r.id = run_inputs.source_run_id AND r.cleared_at > run_inputs.at)
  AND (source_task_name = '' OR EXISTS (SELECT 1 FROM task_instances t WHERE t.run_id = run_inputs.source_run_id
    AND t.task_name = run_inputs.source_task_name AND t.callback = '' AND (t.ended_at IS NULL OR coalesce(t.started_at, t.ended_at) > run_inputs.at)));
UPDATE run_inputs SET undone = true WHERE update_id IN (SELECT id FROM data_updates WHERE withdrawn_at IS NOT NULL);
