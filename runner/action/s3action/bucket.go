// Package s3action looks for a key in a bucket of Amazon S3, or of a server that is like it, through Amazon's SDK.
//
// It only lists. HeadObject would need the same permission to tell a missing key from a refusal, and it reports a missing
// bucket as a missing key. A connection's extra has the keys that Airflow's has.
package s3action

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/freshet-dev/freshet/internal/api"
)

// maxPages bounds one search, at a thousand keys a page.
const maxPages = 1000

// Bucket is a bucket, and the way to reach it.
type Bucket struct {
	Name       string
	Connection *api.Connection
	// Getenv reads the task's environment. The SDK also reads that of the process, for the runner's own role.
	Getenv func(name string) string
	// HTTP must not follow redirects, which would send the signature to a host that it is not for.
	HTTP *http.Client
	// Mask is given each secret that the search comes by.
	Mask func(secret string)
	Logf func(format string, args ...any)
}

// Find returns the first key that equals or matches the pattern, or lies under it if it ends in a slash. It returns "" if there is
// none. wildcards are the signs that begin one.
func (b Bucket) Find(ctx context.Context, pattern, wildcards string) (string, error) {
	client, err := b.connect(ctx)
	if err != nil {
		return "", err
	}
	prefix := pattern
	if at := strings.IndexAny(pattern, wildcards); at >= 0 {
		prefix = pattern[:at]
	}
	isFolder := strings.HasSuffix(pattern, "/")
	request := &s3.ListObjectsV2Input{Bucket: &b.Name, Prefix: &prefix}
	for range maxPages {
		page, err := client.list(ctx, request)
		if err != nil {
			return "", err
		}
		for _, object := range page.Contents {
			key := aws.ToString(object.Key)
			matched, _ := doublestar.Match(pattern, key) // a malformed pattern is a plain name
			// Consoles make an empty object to stand for a folder, which is not yet a file in it.
			if (matched || key == pattern || isFolder && strings.HasPrefix(key, pattern)) && !strings.HasSuffix(key, "/") {
				return key, nil
			}
		}
		// A plain key sorts before every other that starts with it.
		if aws.ToString(page.NextContinuationToken) == "" || prefix == pattern && !isFolder && len(page.Contents) > 0 {
			return "", nil
		}
		request.ContinuationToken = page.NextContinuationToken
	}
	return "", fmt.Errorf("the keys that start with %q fill more than %d pages, the limit: put more of the key before its first wildcard", prefix, maxPages)
}

type client struct {
	*s3.Client
	logf      func(format string, args ...any)
	anonymous bool
}

// list follows a bucket to the region that S3 names in its refusal, which the SDK leaves to its callers. Later pages go straight there.
func (c *client) list(ctx context.Context, request *s3.ListObjectsV2Input) (*s3.ListObjectsV2Output, error) {
	page, err := c.ListObjectsV2(ctx, request)
	if refusal, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && refusal.Response.Response != nil {
		if region := refusal.Response.Header.Get("X-Amz-Bucket-Region"); region != "" && region != c.Options().Region {
			c.logf("The bucket is in %s: set region_name in the connection's extra to save a request", region)
			c.Client = s3.New(c.Options(), func(o *s3.Options) { o.Region = region })
			page, err = c.ListObjectsV2(ctx, request)
		}
	}
	switch {
	case err != nil && c.anonymous:
		return nil, fmt.Errorf("with no access key: %w", err)
	case err != nil:
		return nil, err
	case page.IsTruncated == nil && page.Contents == nil: // the SDK takes any XML, or none, for an empty page
		return nil, errors.New("the answer is not a bucket's listing: check endpoint_url")
	}
	return page, nil
}
