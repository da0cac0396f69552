package warm

import (
	"context"
	"os"
	"sync"
	"time"
)

// MaxParents is the most parents that one pool holds. The one that was used longest ago makes room for another.
const MaxParents = 16

// Pool holds a parent for each program that is in use. It starts nothing until the first try.
type Pool struct {
	// IdleLimit is how long a parent keeps its memory with no try.
	IdleLimit time.Duration
	// RetryAfter is how long the error of a program that failed to load is returned without another start.
	RetryAfter time.Duration

	mu      sync.Mutex
	parents map[string]*parent
	freed   chan struct{} // if set, it is closed when a parent loses its last user
	running sync.WaitGroup
}

// fork has a parent of the program start a keeper and a task. That parent is never older than a change to what it
// watches that was made before the call.
func (pool *Pool) fork(ctx context.Context, program *Program, hint string, files []*os.File) error {
	called := time.Now()
	for {
		p, err := pool.acquire(ctx, program)
		if err != nil {
			return err
		}
		err = p.await(ctx)
		old := p.began.Before(called)
		replace := false
		if err == nil {
			replace = old && p.watched.changed()
			if !replace {
				err = p.fork(hint, files)
				replace = err != nil // it was killed, and its exit has yet to be noticed
			}
		}
		pool.release(p, replace)
		if !replace || !old {
			return err
		}
	}
}

// acquire returns the program's parent, starting one if need be. It is not ended until it is released.
func (pool *Pool) acquire(ctx context.Context, program *Program) (*parent, error) {
	key := program.Key()
	for {
		p, freed := pool.tryAcquire(key, program)
		if p != nil {
			return p, nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// tryAcquire returns a channel to wait on instead, if the pool is full of parents that tries are waiting for.
func (pool *Pool) tryAcquire(key string, program *Program) (*parent, <-chan struct{}) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	p := pool.parents[key]
	if p != nil && p.hasExited() && (p.isReady() || time.Since(p.began) >= pool.RetryAfter) {
		pool.remove(p)
		p = nil
	}
	if p == nil {
		if !pool.makeRoom() {
			if pool.freed == nil {
				pool.freed = make(chan struct{})
			}
			return nil, pool.freed
		}
		p = startParent(key, program, &pool.running)
		if pool.parents == nil {
			pool.parents = map[string]*parent{}
		}
		pool.parents[key] = p
	}
	p.users++
	if p.idle != nil {
		p.idle.Stop()
	}
	return p, nil
}

// makeRoom needs the mutex.
func (pool *Pool) makeRoom() bool {
	if len(pool.parents) < MaxParents {
		return true
	}
	var oldest *parent
	for _, p := range pool.parents {
		if p.users == 0 && (oldest == nil || p.used.Before(oldest.used)) {
			oldest = p
		}
	}
	if oldest != nil {
		pool.remove(oldest)
	}
	return oldest != nil
}

// remove takes a parent out of the pool, and ends it unless it has users, the last of whom will. It needs the mutex.
func (pool *Pool) remove(p *parent) {
	if pool.parents[p.key] == p {
		delete(pool.parents, p.key)
	}
	if p.idle != nil {
		p.idle.Stop()
	}
	if p.users == 0 {
		p.dismiss()
	}
}

func (pool *Pool) release(p *parent, replace bool) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	p.users--
	p.used = time.Now()
	if replace || pool.parents[p.key] != p {
		pool.remove(p)
	} else if p.users == 0 {
		p.idle = time.AfterFunc(pool.IdleLimit, func() {
			pool.mu.Lock()
			defer pool.mu.Unlock()
			if p.users == 0 && time.Since(p.used) >= pool.IdleLimit {
				pool.remove(p)
			}
		})
	}
	if pool.freed != nil {
		close(pool.freed)
		pool.freed = nil
	}
}

// Close ends the parents, and waits for them. Tries that have been forked go on.
func (pool *Pool) Close() {
	pool.mu.Lock()
	for _, p := range pool.parents {
		pool.remove(p)
	}
	pool.mu.Unlock()
	pool.running.Wait()
}
