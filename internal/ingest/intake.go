package ingest

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/openlineage"
)

// MaxLineageEvents bounds the OpenLineage events of one request.
const MaxLineageEvents = 10_000

// eventsPerWrite keeps a write of OpenLineage events short enough not to hold up the scheduler.
const eventsPerWrite = 200

// ReportLineage takes in OpenLineage events, and returns why each was refused, or nil where it was not.
// After an error some may have been stored, and all may be sent again.
func (s *Service) ReportLineage(ctx context.Context, texts []json.RawMessage) ([]error, error) {
	from, err := s.senderOf(ctx)
	if err != nil {
		return nil, err
	}
	if len(texts) > MaxLineageEvents {
		return nil, api.Errorf(api.LimitExceeded, "a batch may hold %d events, not %d: send it in parts", MaxLineageEvents, len(texts))
	}
	arrivals := make([]*arrival, len(texts))
	for start := 0; start < len(texts); start += eventsPerWrite {
		var sound []*arrival
		for i := start; i < min(start+eventsPerWrite, len(texts)); i++ {
			event, err := openlineage.Parse(texts[i])
			if err == nil {
				err = from.sign(event)
			}
			arrivals[i] = &arrival{event: event}
			if err == nil {
				sound = append(sound, arrivals[i])
			} else {
				arrivals[i].err = api.Errorf(api.BadInput, "%w", err)
			}
		}
		if err := from.keepToOwnDatasets(ctx, s.Store.Read, sound); err != nil {
			return nil, err
		}
		s.takeIn(context.WithoutCancel(ctx), sound)
		if i := slices.IndexFunc(sound, func(a *arrival) bool { return a.err != nil && !isRefusal(a.err) }); i >= 0 {
			return nil, sound[i].err
		}
	}
	refusals := make([]error, len(texts))
	for i, a := range arrivals {
		refusals[i] = a.err
	}
	return refusals, nil
}

func isRefusal(err error) bool {
	return api.CodeOf(err) == api.BadInput || api.CodeOf(err) == api.LimitExceeded
}

type arrival struct {
	event *openlineage.Event
	err   error
}

type parcel struct {
	arrivals []*arrival
	done     chan struct{}
}

// intake joins the events of requests that arrive together, so that they share their statements and not only their commit.
// One of the waiting requests writes for all.
type intake struct {
	turn chan struct{}

	mu      sync.Mutex
	waiting []parcel
}

func (s *Service) takeIn(ctx context.Context, arrivals []*arrival) {
	if len(arrivals) == 0 {
		return
	}
	in, mine := &s.intake, parcel{arrivals, make(chan struct{})}
	in.mu.Lock()
	in.waiting = append(in.waiting, mine)
	in.mu.Unlock()
	for {
		select {
		case <-mine.done:
			return
		case in.turn <- struct{}{}:
			parcels, all := in.next()
			s.storeArrivals(ctx, all)
			for _, p := range parcels {
				close(p.done)
			}
			<-in.turn
		}
	}
}

func (in *intake) next() (parcels []parcel, all []*arrival) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for len(in.waiting) > 0 && len(all)+len(in.waiting[0].arrivals) <= eventsPerWrite {
		parcels, all = append(parcels, in.waiting[0]), append(all, in.waiting[0].arrivals...)
		in.waiting = slices.Delete(in.waiting, 0, 1)
	}
	return parcels, all
}

// storeArrivals finds an event that cannot be stored by halving, so that it fails alone.
func (s *Service) storeArrivals(ctx context.Context, arrivals []*arrival) {
	if len(arrivals) == 0 {
		return
	}
	events := make([]*openlineage.Event, len(arrivals))
	for i, a := range arrivals {
		events[i] = a.event
	}
	err := s.WriteBehind(ctx, func(tx *Tx) error { return tx.storeLineage(events) })
	if err != nil && len(arrivals) > 1 && api.CodeOf(err) != api.Unavailable {
		s.storeArrivals(ctx, arrivals[:len(arrivals)/2])
		s.storeArrivals(ctx, arrivals[len(arrivals)/2:])
		return
	}
	for _, a := range arrivals {
		a.err = err
	}
}

func (tx *Tx) storeLineage(sent []*openlineage.Event) error {
	events := make([]*openlineage.Event, len(sent))
	for i, e := range sent {
		events[i] = e.Believed(tx.Now)
	}
	jobs, newJobs, err := tx.storeJobs(events)
	if err != nil {
		return err
	}
	newLinks, err := tx.storeLinks(events)
	if err != nil {
		return err
	}
	if err := tx.storeProfiles(events); err != nil {
		return err
	}
	f := tx.newFamily()
	changed, err := f.merge(slices.DeleteFunc(slices.Clone(sent), func(e *openlineage.Event) bool { return e.RunID == "" }))
	if err != nil {
		return err
	}
	relinked, err := tx.storeJobLinks(jobs, namings(events, changed, tx.Now))
	if err != nil {
		return err
	}
	if newJobs || newLinks || relinked {
		tx.Emit(&api.Event{Kind: api.JobEvent, State: api.Linked, MapIndex: -1})
	}
	if err := tx.storeOutsideRuns(f, changed); err != nil {
		return err
	}
	return tx.storeAssertions(events, f)
}
