-- +goose Up
ALTER TABLE `dag_versions` ADD COLUMN `text_digest` text NULL;
CREATE INDEX `dagversion_text_digest` ON `dag_versions` (`text_digest`);
CREATE TABLE `dag_texts` (`id` integer NOT NULL PRIMARY KEY AUTOINCREMENT, `digest` text NOT NULL, `content` blob NOT NULL);
INSERT INTO sqlite_sequence (name, seq) VALUES ("dag_texts", 184683593728);
CREATE UNIQUE INDEX `dag_texts_digest_key` ON `dag_texts` (`digest`);

-- +goose Down
DROP TABLE `dag_texts`;
DROP INDEX `dagversion_text_digest`;
ALTER TABLE `dag_versions` DROP COLUMN `text_digest`;
