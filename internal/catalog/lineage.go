package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/tasklineage"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/feed"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/store"
)

// Lineage is the lineage graph of all active DAGs and outside jobs. It is built when first asked for, and then follows the feed.
type Lineage struct {
	db     *ent.Client
	graphs *Graphs
	feed   *feed.Feed

	mu    sync.RWMutex
	graph *lineage.Graph

	staleMu sync.Mutex
	stale   map[string]bool // DAGs that have changed since the graph was last brought up to date
	linked  bool            // and whether outside jobs or aliases have
	split   bool            // an alias has been removed, which a graph cannot undo, or names lead elsewhere

	outside  outsideMarks
	pastTurn chan struct{} // full while a graph of the past is in memory
}

// NewLineage returns the lineage of a database.
func NewLineage(db *ent.Client, graphs *Graphs, events *feed.Feed) *Lineage {
	l := &Lineage{db: db, graphs: graphs, feed: events, stale: map[string]bool{}, pastTurn: make(chan struct{}, 1)}
	events.Observe(func(events []*api.Event) {
		for _, event := range events {
			if event.ChangesNames() {
				l.markSplit()
			} else if event.Kind == api.DagEvent {
				l.markStale(event.DagName)
			} else if event.Kind == api.JobEvent && event.State == api.Linked {
				l.markLinked()
			} else if event.Kind == api.DatasetChangeEvent && event.State == api.Joined {
				l.markLinked()
			} else if event.Kind == api.DatasetChangeEvent && event.State == api.Split {
				l.markSplit()
			}
		}
	})
	return l
}

// View lets read look at a graph that has every acknowledged write. It must not keep the graph.
func (l *Lineage) View(ctx context.Context, read func(*lineage.Graph)) error {
	if err := l.feed.Sync(ctx); err != nil {
		return err
	}
	l.mu.RLock()
	if l.graph == nil || l.isStale() {
		l.mu.RUnlock()
		if err := l.refresh(ctx); err != nil {
			return err
		}
		l.mu.RLock()
	}
	defer l.mu.RUnlock()
	read(l.graph)
	return nil
}

func (l *Lineage) markStale(names ...string) {
	l.staleMu.Lock()
	defer l.staleMu.Unlock()
	for _, name := range names {
		l.stale[name] = true
	}
}

func (l *Lineage) markLinked() {
	l.staleMu.Lock()
	defer l.staleMu.Unlock()
	l.linked = true
}

func (l *Lineage) markSplit() {
	l.staleMu.Lock()
	defer l.staleMu.Unlock()
	l.split = true
}

func (l *Lineage) isStale() bool {
	l.staleMu.Lock()
	defer l.staleMu.Unlock()
	return len(l.stale) > 0 || l.linked || l.split
}

func (l *Lineage) refresh(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.staleMu.Lock()
	names := slices.Sorted(maps.Keys(l.stale))
	clear(l.stale)
	anew := l.split || l.graph == nil
	linked := l.linked || anew
	l.linked, l.split = false, false
	l.staleMu.Unlock()

	if anew {
		graph := lineage.New()
		if err := l.load(ctx, graph, l.db.Dag.Query()); err != nil {
			l.markSplit()
			return err
		}
		l.graph, l.outside, names = graph, outsideMarks{}, nil
	}
	if linked {
		if err := l.outside.load(ctx, l.db, l.graph); err != nil {
			l.markStale(names...)
			l.markLinked()
			return err
		}
	}
	for chunk := range slices.Chunk(names, store.Chunk) {
		for _, name := range chunk {
			l.graph.Remove(name)
		}
		if err := l.load(ctx, l.graph, l.db.Dag.Query().Where(entdag.NameIn(chunk...))); err != nil {
			l.markStale(names...)
			return err
		}
	}
	return nil
}

func (l *Lineage) load(ctx context.Context, into *lineage.Graph, dags *ent.DagQuery) error {
	versions, err := dags.Where(entdag.Active(true)).Order(ent.Asc(entdag.FieldID)).Select(entdag.FieldVersionID).Ints(ctx)
	if err != nil {
		return fmt.Errorf("list DAGs: %w", err)
	}
	return l.putVersions(ctx, into, versions, tasklineage.Latest(true))
}

// putVersions adds DAGs, each task with the last that was found of it among the rows that match.
func (l *Lineage) putVersions(ctx context.Context, into *lineage.Graph, versions []int, when predicate.TaskLineage) error {
	if err := l.graphs.Warm(ctx, versions); err != nil {
		return err
	}
	var names []string
	for _, id := range versions {
		graph, err := l.graphs.Get(ctx, id)
		if err == nil {
			into.Put(graph)
			if slices.ContainsFunc(graph.Tasks, MayHaveLineage) {
				names = append(names, graph.Name)
			}
		} else if api.CodeOf(err) == "" {
			return err
		}
	}
	for chunk := range slices.Chunk(names, store.Chunk) {
		found, err := ReadFound(ctx, l.db, when, tasklineage.HasDagWith(entdag.NameIn(chunk...)))
		if err != nil {
			return err
		}
		for _, one := range found {
			if one.IsOf(into.Dag(one.Dag)) {
				into.PutFound(one.Dag, one.Row.TaskName, one.Lineage)
			}
		}
	}
	return nil
}
