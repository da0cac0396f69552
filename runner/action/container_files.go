package action

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"time"
)

// A container's $FRESHET_XCOM and $FRESHET_DETAILS lie in a folder that is copied in and out. A mount would be of the engine's
// files, which are not the runner's if the engine is on another machine, or if the runner is itself in a container.
const (
	outputFolder = "/.freshet"
	outputName   = "task"

	fetchTimeout = time.Minute
	// maxArchiveBytes leaves room for the headers, around as much as a task may store.
	maxArchiveBytes = MaxStoredBytes + 1<<20
)

// addOutputFolder makes the folder in a container that has not started, so that any user of any image can write there.
func (t *Try) addOutputFolder(ctx context.Context, container string) error {
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	if err := errors.Join(files.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: path.Base(outputFolder), Mode: 0o777}), files.Close()); err != nil {
		return err
	}
	return t.dockerStep(ctx, "make the folder of $"+XComVariable, Command{Args: []string{"cp", "-", container + ":/"}, Stdin: &archive})
}

// fetchOutputs copies the files of a container that has ended to where the try collects them.
// It unpacks nothing by the archive's names, which the container chose.
func (t *Try) fetchOutputs(ctx context.Context, container string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("docker took over %s to hand over $%s", fetchTimeout, XComVariable))
	defer cancel()
	var archive cappedBuffer
	if err := t.dockerStep(ctx, "hand over $"+XComVariable, Command{Args: []string{"cp", container + ":" + outputFolder, "-"}, Stdout: &archive}); err != nil {
		return err
	}
	if archive.overflowed {
		return errStoredTooMuch
	}
	suffixes := map[string]string{outputFolder + "/" + outputName + xcomSuffix: xcomSuffix}
	if len(t.Work.Task.Outlets) > 0 {
		suffixes[outputFolder+"/"+outputName+detailsSuffix] = detailsSuffix
	}
	for files := tar.NewReader(bytes.NewReader(archive.kept)); ; {
		file, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read what docker handed over: %w", err)
		}
		name := path.Join("/", file.Name)
		if suffixes[name] == "" {
			continue
		}
		if file.Typeflag != tar.TypeReg {
			return fmt.Errorf("the container left something other than a plain file at %s", name)
		}
		text, err := io.ReadAll(io.LimitReader(files, MaxStoredBytes+1))
		if err == nil {
			err = os.WriteFile(t.files.base+suffixes[name], text, 0o600)
		}
		if err != nil {
			return fmt.Errorf("copy %s from the container: %w", name, err)
		}
	}
}

// cappedBuffer keeps up to maxArchiveBytes, and drops the rest.
type cappedBuffer struct {
	kept       []byte
	overflowed bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	b.overflowed = b.overflowed || len(b.kept)+len(p) > maxArchiveBytes
	if !b.overflowed {
		b.kept = append(b.kept, p...)
	}
	return len(p), nil
}
