package search

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/feed"
	"github.com/freshet-dev/freshet/internal/store"
)

// Service keeps the index of one server current, and searches it.
type Service struct {
	db     *ent.Client
	graphs *catalog.Graphs
	feed   *feed.Feed

	mu    sync.RWMutex
	index index

	// Whoever has the turn brings the index up to date. One who gives up leaves the rest to the next.
	turn                 chan struct{}
	listedDags           bool
	lastDataset, lastJob int                 // the IDs up to which rows have been taken in
	aliasMu              sync.Mutex          // for the loads that it runs side by side
	aliases              map[string][]string // as indexed, by main URI

	staleMu sync.Mutex
	stale   map[Kind]map[string]bool // names that have changed; none is kept until the first search
}

// New returns the search of a database.
func New(db *ent.Client, graphs *catalog.Graphs, events *feed.Feed) *Service {
	s := &Service{db: db, graphs: graphs, feed: events, index: newIndex(), stale: map[Kind]map[string]bool{},
		turn: make(chan struct{}, 1), aliases: map[string][]string{}}
	events.Observe(func(events []*api.Event) {
		for _, e := range events {
			switch {
			case e.Kind == api.DagEvent:
				s.markStale(Dag, e.DagName)
			case e.DatasetURI != "" && e.Kind != api.DatasetEvent: // an update changes nothing that is searched
				s.markStale(Dataset, e.DatasetURI)
			case e.Kind == api.JobEvent && e.State == api.Documented:
				s.markStale(Job, e.Message)
			}
		}
	})
	return s
}

// Find returns the best hits first.
func (s *Service) Find(ctx context.Context, q Query) ([]Hit, error) {
	if err := s.feed.Sync(ctx); err != nil {
		return nil, err
	}
	if err := s.refresh(ctx); err != nil {
		return nil, fmt.Errorf("bring the search index up to date: %w", err)
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.index.find(q)
}

func (s *Service) markStale(kind Kind, names ...string) {
	s.staleMu.Lock()
	defer s.staleMu.Unlock()
	if stale := s.stale[kind]; stale != nil {
		for _, name := range names {
			stale[name] = true
		}
	}
}

// takeStale returns the names of a kind that have changed since it was last called, and starts to keep them if it never was.
func (s *Service) takeStale(kind Kind) []string {
	s.staleMu.Lock()
	defer s.staleMu.Unlock()
	names := slices.Sorted(maps.Keys(s.stale[kind]))
	s.stale[kind] = map[string]bool{}
	return names
}

func (s *Service) refresh(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !s.listedDags {
		s.takeStale(Dag)
		names, err := s.db.Dag.Query().Select(entdag.FieldName).Strings(ctx)
		if err != nil {
			return err
		}
		s.markStale(Dag, names...)
		s.listedDags = true
	}
	for kind, load := range map[Kind]func(context.Context, []string) error{Dag: s.loadDags, Dataset: s.loadDatasets, Job: s.loadJobs} {
		for names := s.takeStale(kind); len(names) > 0; names = names[min(len(names), store.Chunk):] {
			if err := load(ctx, names[:min(len(names), store.Chunk)]); err != nil {
				s.markStale(kind, names...)
				return err
			}
		}
	}
	if err := s.loadNewDatasets(ctx); err != nil {
		return err
	}
	return s.loadNewJobs(ctx)
}

func (s *Service) put(kind Kind, key string, d document, entries ...entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index[kind].put(key, d, entries...)
}
