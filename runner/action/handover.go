package action

import (
	"os"

	"github.com/freshet-dev/freshet/internal/api"
)

// Handover is what another process needs to run a try as its runner would.
type Handover struct {
	Work     *api.Work
	Server   string   `json:",omitempty"`
	Settings []string `json:",omitempty"` // the connections and variables in the runner's environment
	Env      []string `json:",omitempty"`
}

// Handover describes the try for another process.
func (t *Try) Handover() Handover {
	h := Handover{Work: t.Work, Server: t.Host.ServerURL}
	for name, value := range t.Host.private {
		h.Settings = append(h.Settings, name+"="+value)
	}
	if t.Host.ExtraEnv != nil {
		h.Env = t.Host.ExtraEnv(t.Work)
	}
	return h
}

// Host returns the place to run the try in that other process.
func (h *Handover) Host(server Reader, airflow Action) *Host {
	host := NewHost(server, append(os.Environ(), h.Settings...))
	host.ServerURL, host.Airflow, host.ExtraEnv = h.Server, airflow, func(*api.Work) []string { return h.Env }
	host.oneTry = true
	return host
}
