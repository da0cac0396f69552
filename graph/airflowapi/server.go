package airflowapi

import (
	"context"
	"net/http"
	"time"

	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
)

// As in Airflow, these need no token.

// healthLimit is how long the database gets to answer.
const healthLimit = 2 * time.Second

// healthCheck asks who leads, of which the caller learns only whether any server does.
var healthCheck = &authz.Principal{Name: "the health check", Grants: []api.Grant{{Role: "VIEWER", Dags: authz.Everything}}}

// getHealth says whether the database answers, and whether a server holds the scheduler's lease. Its status is 200 either way.
func getHealth(c *call) (any, error) {
	ctx, cancel := context.WithTimeout(authz.With(c.ctx, healthCheck), healthLimit)
	defer cancel()
	leader, err := c.Resolvers.Query().Leader(ctx)
	status := map[bool]string{true: "healthy", false: "unhealthy"}
	var heartbeat any
	if leader != nil {
		heartbeat = c.stamp(new(c.Now()))
	}
	return object{"metadatabase": object{"status": status[err == nil]}, "scheduler": object{"status": status[leader != nil], "latest_scheduler_heartbeat": heartbeat},
		"triggerer": object{"status": nil, "latest_triggerer_heartbeat": nil}, "dag_processor": object{"status": nil, "latest_dag_processor_heartbeat": nil}}, nil
}

// getVersion gives the version of Airflow whose API this is, since tools choose their calls by it.
func getVersion(c *call) (any, error) {
	return object{"version": pick(c, "2.10.0", "3.1.0") + "+freshet", "git_version": nil}, nil
}

// issueToken is how clients of Airflow 3 sign in. The password is a token already, and comes back if it is good.
func issueToken(c *call) (any, error) {
	var body struct{ Password string }
	if err := c.looseBody(&body); err != nil {
		return nil, err
	}
	if _, err := c.Access.Authenticate(access.WithAddress(c.request), body.Password); err != nil {
		return nil, err
	}
	c.status = http.StatusCreated
	return object{"access_token": body.Password}, nil
}
