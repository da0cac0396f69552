package action

import (
	"cmp"
	"context"
	"io/fs"
	"slices"

	"github.com/freshet-dev/freshet/runner/action/network"
	"github.com/freshet-dev/freshet/runner/action/sftpaction"
)

func probeSFTP(ctx context.Context, t *Try) (bool, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	spec := t.Work.Task.Sensor.SFTP
	c, err := t.connectionFor("sensor.sftp.connection", spec.Connection)
	if err != nil {
		return false, err
	}
	pattern, err := t.Render().Text("sensor.sftp.path", spec.Path)
	if err != nil {
		return false, err
	}
	client, err := sftpaction.Open(ctx, c)
	if err != nil {
		return false, network.WrapError(c, err)
	}
	defer client.Close()

	list := func(name string) ([]fs.DirEntry, error) {
		infos, err := client.ReadDir(name)
		entries := make([]fs.DirEntry, len(infos))
		for i, info := range infos {
			entries[i] = fs.FileInfoToDirEntry(info)
		}
		slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })
		return entries, err
	}
	found, err := findFile(ctx, func(name string) string { return name }, client.Stat, list, pattern)
	return t.reportMatch(pattern, found, network.WrapError(c, err))
}
