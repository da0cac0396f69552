package main

import (
	"embed"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/runner/action"
)

//go:embed starter
var starter embed.FS

func initCommand() *cobra.Command {
	cmd := cli.NewCommand("init [FOLDER]", "Write a starter folder of DAGs", "init", "init pipelines")
	cmd.Long = "Writes two DAGs under dags, a JSON Schema for editors, and a .gitignore for the server's data. It replaces no file."
	return cli.WithoutServer(cmd, func(s *cli.Session, args []string) error {
		files := map[string][]byte{"dag.schema.json": dag.JSONSchema(), ".gitignore": []byte("# The server's database and secrets.\n.freshet/\n")}
		entries, _ := starter.ReadDir("starter")
		for _, entry := range entries {
			files["dags/"+entry.Name()], _ = starter.ReadFile("starter/" + entry.Name())
		}
		outcome := map[string][]string{"written": {}, "kept": {}}
		for _, name := range slices.Sorted(maps.Keys(files)) {
			path, fate := filepath.Join(cli.Arg(args, 0), name), "written"
			if err := writeNew(path, files[name]); errors.Is(err, fs.ErrExist) {
				fate = "kept"
			} else if err != nil {
				return err
			}
			outcome[fate] = append(outcome[fate], path)
		}
		return s.Show(outcome, func() {
			for _, path := range outcome["written"] {
				s.Out.Sayf("Wrote %s", path)
			}
			for _, path := range outcome["kept"] {
				s.Out.Sayf("Kept %s, which was there%s", path, cli.TextIf(filepath.Base(path) == ".gitignore", ": see that it lists .freshet/"))
			}
			s.Out.Sayf("\nNext%s:\n  freshet test dags/hello.yaml\n  freshet serve --dags dags", cli.TextIf(len(args) > 0, ", in "+cli.Arg(args, 0)))
		})
	})
}

func writeNew(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

func schemaCommand() *cobra.Command {
	cmd := cli.NewCommand("schema", "Print the JSON Schema of DAG files, for editors", "schema > dag.schema.json")
	return cli.WithoutServer(cmd, func(s *cli.Session, _ []string) error {
		s.Out.Data(string(dag.JSONSchema()))
		return nil
	})
}

func moduleCommand() *cobra.Command {
	cmd := cli.NewCommand("module", "Print the Python module freshet, for editors and unit tests", "module > freshet.py")
	return cli.WithoutServer(cmd, func(s *cli.Session, _ []string) error {
		s.Out.Data(action.PythonModule)
		return nil
	})
}
