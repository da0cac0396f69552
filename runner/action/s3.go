package action

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/runner/action/httpaction"
	"github.com/freshet-dev/freshet/runner/action/network"
	"github.com/freshet-dev/freshet/runner/action/s3action"
)

func probeS3(ctx context.Context, t *Try) (bool, error) {
	spec := t.Work.Task.Sensor.S3
	name, err := t.Render().Text("sensor.s3.bucket", spec.Bucket)
	if err != nil {
		return false, err
	}
	key, err := t.Render().Text("sensor.s3.key", spec.Key)
	if err != nil {
		return false, err
	}
	var c *api.Connection
	if spec.Connection != "" {
		c, err = t.connectionFor("sensor.s3.connection", spec.Connection)
	} else if c, err = t.Connection("aws_default"); c == nil {
		c = &api.Connection{}
	}
	if err != nil {
		return false, err
	}
	getenv, err := t.getenv()
	if err != nil {
		return false, err
	}
	client, release, err := httpaction.NewClient(connection.ExtraOf(c))
	if err != nil {
		return false, network.WrapError(c, err)
	}
	defer release()
	client.Timeout = cmp.Or(client.Timeout, time.Minute)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

	bucket := s3action.Bucket{Name: name, Connection: c, Getenv: getenv, HTTP: client, Mask: t.Secrets.Add, Logf: t.Logf}
	found, err := bucket.Find(ctx, key, globSigns)
	return t.reportMatch("s3://"+name+"/"+key, found, network.WrapError(c, err))
}
