package serving

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/pflag"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/internal/dagmirror"
)

// mirrorFlags are the settings of a DAG folder in a bucket.
type mirrorFlags struct {
	folder string
	poll   time.Duration
}

func (f *mirrorFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.folder, "dags-mirror", "", "the local copy of a --dags in a bucket, at the same path on servers and runners (default: under /var/tmp)")
	flags.DurationVar(&f.poll, "dags-poll", dagmirror.DefaultPoll, "how often that bucket is listed")
}

// mirror returns nil for a folder that is in no bucket.
func (f *mirrorFlags) mirror(dags string, log zerolog.Logger) (*dagmirror.Mirror, error) {
	switch {
	case !dagmirror.IsBucket(dags) && f.folder != "":
		return nil, cli.Usagef("--dags-mirror is for a --dags such as s3://bucket/dags")
	case !dagmirror.IsBucket(dags):
		return nil, nil
	case f.poll < time.Second:
		return nil, cli.Usagef("--dags-poll must be 1s or more, not %s", f.poll)
	}
	mirror, err := dagmirror.New(dagmirror.Config{URL: dags, Folder: f.folder, Poll: f.poll, Logger: log})
	if err != nil {
		return nil, cli.Usagef("%w", err)
	}
	return mirror, nil
}

// follow runs a mirror until stop is called, which is after a runner's drain.
func follow(mirror *dagmirror.Mirror) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() { _ = mirror.Run(ctx) }) // it logs its failures, and goes on
	return func() {
		cancel()
		done.Wait()
	}
}
