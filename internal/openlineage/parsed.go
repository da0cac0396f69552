package openlineage

import (
	"crypto/sha256"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
)

// A job sends the same schemas and column lineage with every event, and parsing them is a good part of its cost.
// So what the small ones came to is kept. Callers share it, and must not change it.
const (
	parsedKept     = 2048
	maxParsedBytes = 8 << 10
)

type parsedKey struct {
	uri    string
	digest [sha256.Size]byte
}

// remembering returns a function that gives what parse does, for a facet of the dataset with a URI.
func remembering[T any](parse func(uri string, text []byte) T) func(uri string, text []byte) T {
	kept := sync.OnceValue(func() *lru.Cache[parsedKey, T] {
		cache, _ := lru.New[parsedKey, T](parsedKept) // fails only for a size of 0
		return cache
	})
	return func(uri string, text []byte) T {
		if len(text) == 0 || len(text) > maxParsedBytes {
			return parse(uri, text)
		}
		key := parsedKey{uri, sha256.Sum256(text)}
		value, known := kept().Get(key)
		if !known {
			value = parse(uri, text)
			kept().Add(key, value)
		}
		return value
	}
}
