package scheduler

// span is a stretch of time, ends included, and the root of a tree of others: a treap in the order of their starts.
// Adding, removing and finding one take time by the logarithm of their number.
type span struct {
	from, to int64
	lot      uint64 // random; its high bits order equal starts, and its low bits give its rank
	reach    int64  // the latest end in its tree

	left, right *span
	waiter      *waiter
}

func (s *span) before(other *span) bool {
	return s.from < other.from || s.from == other.from && s.lot < other.lot
}

func (s *span) outranks(other *span) bool { return uint32(s.lot) > uint32(other.lot) }

func (s *span) over(left, right *span) *span {
	s.left, s.right, s.reach = left, right, s.to
	for _, below := range [...]*span{left, right} {
		if below != nil {
			s.reach = max(s.reach, below.reach)
		}
	}
	return s
}

// with returns the tree with one more span.
func (s *span) with(added *span) *span {
	early, late := s.split(added)
	return join(join(early, added.over(nil, nil)), late)
}

// without returns the tree less one of its spans.
func (s *span) without(gone *span) *span {
	switch {
	case s == gone:
		return join(s.left, s.right)
	case gone.before(s):
		return s.over(s.left.without(gone), s.right)
	}
	return s.over(s.left, s.right.without(gone))
}

func (s *span) split(at *span) (early, late *span) {
	switch {
	case s == nil:
		return nil, nil
	case s.before(at):
		early, late = s.right.split(at)
		return s.over(s.left, early), late
	}
	early, late = s.left.split(at)
	return early, s.over(late, s.right)
}

func join(early, late *span) *span {
	switch {
	case early == nil:
		return late
	case late == nil:
		return early
	case early.outranks(late):
		return early.over(early.left, join(early.right, late))
	}
	return late.over(join(early, late.left), late.right)
}

// touching appends, in order, the spans of the tree that share a moment with a stretch of time.
func (s *span) touching(found []*span, from, to int64) []*span {
	if s == nil || s.reach < from {
		return found
	}
	found = s.left.touching(found, from, to)
	if s.from > to {
		return found
	}
	if s.to >= from {
		found = append(found, s)
	}
	return s.right.touching(found, from, to)
}
