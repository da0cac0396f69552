package serving

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/store"
)

func BackupCommand() *cobra.Command {
	cmd := cli.NewCommand("backup FOLDER", "Copy the database into a new folder, while servers run", "backup /backups/monday", "backup /backups/monday --database postgres://db/freshet")
	cmd.Long = "Copies one moment of the database, SQLite or PostgreSQL, into a new folder that serve and move take as --data.\n" +
		"The encryption key is left out on purpose: keep it apart from the backups."
	job := addCopyFlags(cmd, "the postgres:// URL to back up, instead of SQLite")
	return cli.WithoutServer(cmd, func(s *cli.Session, args []string) error {
		done := s.Stderr.Busy("copying")
		err := store.Backup(s.Ctx, job.data, job.database, args[0], job.progress(s))
		done()
		if err != nil {
			return fmt.Errorf("back up: %w", err)
		}
		return job.report(s, "Backed up to "+args[0]+".",
			"Keep the encryption key too, somewhere else: no server starts on this backup without it. It is "+job.key()+".",
			"Keep your DAG files and the code that tasks run: the backup has only the DAG documents.",
			"To restore, copy the folder and run: freshet serve --data COPY --secret-key KEY")
	})
}

func MoveCommand() *cobra.Command {
	cmd := cli.NewCommand("move", "Copy a stopped server's SQLite database, or a backup, into PostgreSQL", "move --database postgres://db/freshet")
	cmd.Long = "Copies everything, IDs and cursors included, into an empty PostgreSQL database: whole, or not at all. The source stays."
	job := addCopyFlags(cmd, "the postgres:// URL of an empty database")
	return cli.WithoutServer(cmd, func(s *cli.Session, _ []string) error {
		if job.database == "" {
			return cli.Usagef("name the PostgreSQL database to move to with --database")
		}
		done := s.Stderr.Busy("copying")
		err := store.Move(s.Ctx, job.data, job.database, job.progress(s))
		done()
		if err != nil {
			return fmt.Errorf("move to PostgreSQL: %w", err)
		}
		return job.report(s, "Moved to PostgreSQL, and every table has as many rows as its source.",
			"From now on, give freshet serve this --database. Serve no other copy of the old one: it would run the same DAGs again.",
			"Every server needs the same encryption key. It is "+job.key()+".")
	})
}

// copyJob is what backup and move have in common.
type copyJob struct {
	data, database string
	tables         []store.Copied
}

func addCopyFlags(cmd *cobra.Command, database string) *copyJob {
	j := new(copyJob)
	cmd.Flags().StringVar(&j.data, "data", ".freshet", "the server's data folder")
	cmd.Flags().StringVar(&j.database, "database", "", database)
	return j
}

func (j *copyJob) progress(s *cli.Session) func(store.Copied) {
	return func(table store.Copied) {
		j.tables = append(j.tables, table)
		if table.Rows > 0 && !s.JSON {
			s.Stderr.Sayf("%12d  %s", table.Rows, table.Table)
		}
		if table.Replaced > 0 {
			s.Stderr.Sayf("in %d texts of %s, bytes that PostgreSQL cannot hold became U+FFFD", table.Replaced, table.Table)
		}
	}
}

// key says where the encryption key is.
func (j *copyJob) key() string {
	path := filepath.Join(j.data, server.KeyFile)
	if _, err := os.Stat(path); err != nil {
		return "the server's --secret-key"
	}
	return "in " + path + ", unless the server is given --secret-key"
}

func (j *copyJob) report(s *cli.Session, result string, advice ...string) error {
	return s.Show(struct {
		Result string         `json:"result"`
		Advice []string       `json:"advice"`
		Tables []store.Copied `json:"tables,omitempty"`
	}{result, advice, j.tables}, func() {
		s.Out.Sayf("%s", result)
		s.Out.Indent("  ", strings.Join(advice, "\n"))
	})
}
