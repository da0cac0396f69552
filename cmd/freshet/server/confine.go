package server

import (
	"os"

	"github.com/lib/pq"

	"github.com/freshet-dev/freshet/runner/confine"
	"github.com/freshet-dev/freshet/runner/sandbox"
)

// confinement returns what keeps authors' tasks from this server, or nil if nothing is to.
func (c *Config) confinement() (*confine.Policy, error) {
	if c.TrustAuthors || c.Slots == 0 {
		return nil, nil
	}
	if err := sandbox.Check(); err != nil {
		c.Logger.Info().AnErr("reason", err).Msg("this machine cannot confine tasks, so it runs only admins' DAGs and those of --dags")
	}
	policy := &confine.Policy{Read: c.ConfinedRead, Write: c.ConfinedWrite, ReadOnly: []string{c.Dags},
		Secret: []string{c.Data, c.TLS.Key, os.Getenv("PGSERVICEFILE")}}
	if database, err := pq.NewConfig(c.Database); c.Database != "" && err == nil { // the store reports a bad URL
		policy.Secret = append(policy.Secret, database.Passfile, database.SSLKey)
		if home, err := os.UserHomeDir(); err == nil {
			policy.Secret = append(policy.Secret, home+"/.pgpass", home+"/.pg_service.conf", home+"/.postgresql")
		}
	}
	return policy, policy.Settle()
}
