package moving

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/airflowdb"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// maxNotes bounds a report. What failed is always listed.
const maxNotes = 200

// sender has the server store one batch while the next is read.
type sender struct {
	*move
	sending errgroup.Group
	saidAt  time.Time

	mu     sync.Mutex
	report api.ImportReport
}

// bring imports the settings, and the history of some DAGs.
func (m *move) bring(wanted []airflowdb.Wanted) (_ report, err error) {
	s := &sender{move: m, saidAt: time.Now(), report: api.ImportReport{Notes: []string{}, Failures: []string{}}}
	defer m.Stderr.Status("")
	if !*m.historyOnly {
		err = m.db.ReadSettings(m.Ctx, m.keys, s)
	}
	if err == nil {
		err = m.db.ReadHistory(m.Ctx, wanted, m.openedAt, s)
	}
	if sent := s.sending.Wait(); sent != nil {
		err = sent
	}
	return report{s.report, len(wanted)}, err
}

func (s *sender) Send(batch api.ImportBatch) error {
	if len(batch.Settings)+len(batch.Runs)+len(batch.Events)+len(batch.Dags) == 0 {
		return nil
	}
	text, err := jsontext.Marshal(batch)
	if err != nil {
		return err
	}
	if err := s.sending.Wait(); err != nil {
		return err
	}
	s.sending.Go(func() error {
		answer, err := client.ImportAirflow(s.Ctx, s.API, string(text), *s.dryRun)
		if err != nil {
			return err
		}
		var part api.ImportReport
		err = json.Unmarshal(answer.ImportAirflow, &part)
		s.add(part)
		return err
	})
	return nil
}

func (s *sender) add(part api.ImportReport) {
	s.mu.Lock()
	defer s.mu.Unlock()
	notes := part.Notes
	part.Notes = nil
	s.report.Add(part)
	for _, note := range notes {
		switch {
		case len(s.report.Notes) > maxNotes || slices.Contains(s.report.Notes, note):
		case len(s.report.Notes) == maxNotes:
			s.report.Notes = append(s.report.Notes, "there are more notes: use --dag to see those of some DAGs")
		default:
			s.report.Notes = append(s.report.Notes, note)
		}
	}
}

func (s *sender) Note(text string) { s.add(api.ImportReport{Notes: []string{text}}) }

func (s *sender) Fail(text string) { s.add(api.ImportReport{Failures: []string{text}}) }

// Progress keeps a line up to date on a terminal, and elsewhere prints one every few seconds.
func (s *sender) Progress(p airflowdb.Progress) {
	line := fmt.Sprintf("read %d task instances; DAG %d of %d, %s", p.Instances, p.DagsDone+1, p.Dags, p.Dag)
	if p.Dag == "" {
		line = fmt.Sprintf("read %d task instances and %d dataset events", p.Instances, p.Events)
	}
	if s.Stderr.Live() {
		s.Stderr.Status(line)
	} else if time.Since(s.saidAt) > 5*time.Second {
		s.saidAt = time.Now()
		s.Stderr.Sayf("%s", line)
	}
}
