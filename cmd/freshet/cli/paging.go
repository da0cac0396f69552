package cli

import (
	"math"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/graph/client"
)

// PageSize is the most that the server gives at once.
const PageSize = 1000

func Nodes[E interface{ GetNode() *T }, T any](edges []E) []*T {
	found := make([]*T, len(edges))
	for i, edge := range edges {
		found[i] = edge.GetNode()
	}
	return found
}

// Only returns the node of a connection that was filtered by ID.
func Only[E interface{ GetNode() *T }, T any](noun string, edges []E, err error) (*T, error) {
	if err != nil {
		return nil, err
	} else if len(edges) == 0 {
		return nil, NotFoundf("there is no such %s", noun)
	}
	return edges[0].GetNode(), nil
}

func LimitFlag(cmd *cobra.Command, usual uint) *uint {
	return cmd.Flags().UintP("limit", "n", usual, "at most this many; 0 for all")
}

// Paginate reads pages until it has limit items, or all for 0.
func Paginate[T any](s *Session, limit uint, fetch func(size int, after *string) ([]T, client.Page, error)) (all []T, _ error) {
	if limit == 0 {
		limit = math.MaxUint
	}
	for page := (client.Page{HasNextPage: true}); page.HasNextPage; {
		if uint(len(all)) >= limit {
			s.truncated = true
			break
		}
		items, next, err := fetch(int(min(limit-uint(len(all)), PageSize)), page.EndCursor)
		if err != nil {
			return nil, err
		}
		all, page = append(all, items...), next
	}
	return all, nil
}

// PaginateByKey reads all of a list that goes on after the key of its last item.
func PaginateByKey[T any](s *Session, key func(*T) string, fetch func(size int, after *string) ([]T, error)) ([]T, error) {
	return Paginate(s, 0, func(size int, after *string) ([]T, client.Page, error) {
		items, err := fetch(size, after)
		if len(items) < size {
			return items, client.Page{}, err
		}
		return items, client.Page{HasNextPage: true, EndCursor: new(key(&items[size-1]))}, err
	})
}
