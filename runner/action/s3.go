package action

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/runner/action/network"
)

// maxS3Pages bounds one poke, at a thousand keys a page.
const maxS3Pages = 1000

// s3Name is what may stand in a host name or a path with no escaping.
var s3Name = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// s3Bucket is a client for the one request that the sensor makes, ListObjectsV2. HeadObject would need the same
// permission to tell a missing key from a refusal, and it reports a missing bucket as a missing key.
type s3Bucket struct {
	url    *url.URL
	client *http.Client
	awsSigner
}

type s3Page struct {
	Keys    []string `xml:"Contents>Key"`
	Next    string   `xml:"NextContinuationToken"`
	XMLName xml.Name
	Code    string
	Message string
}

func probeS3(ctx context.Context, t *Try) (bool, error) {
	spec := t.Work.Task.Sensor.S3
	name, err := t.Render().Text("sensor.s3.bucket", spec.Bucket)
	if err != nil {
		return false, err
	}
	key, err := t.Render().Text("sensor.s3.key", spec.Key)
	if err != nil {
		return false, err
	}
	var c *api.Connection
	if spec.Connection != "" {
		c, err = t.connectionFor("sensor.s3.connection", spec.Connection)
	} else if c, err = t.Connection("aws_default"); c == nil {
		c = &api.Connection{}
	}
	if err != nil {
		return false, err
	}
	getenv, err := t.getenv()
	if err != nil {
		return false, err
	}
	bucket, err := locateBucket(c, getenv, name)
	if err != nil {
		return false, network.WrapError(c, err)
	}
	t.Secrets.Add(bucket.secretKey)
	t.Secrets.Add(bucket.sessionToken)
	client, release, err := httpClient(connection.ExtraOf(c))
	if err != nil {
		return false, network.WrapError(c, err)
	}
	defer release()
	client.Timeout = cmp.Or(client.Timeout, time.Minute)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	bucket.client = client

	found, err := bucket.find(ctx, key)
	return t.reportMatch("s3://"+name+"/"+key, found, network.WrapError(c, err))
}

// locateBucket takes each setting from the connection, or else from the AWS_* variables.
func locateBucket(c *api.Connection, getenv func(string) string, name string) (*s3Bucket, error) {
	extra := connection.ExtraOf(c)
	if extra.Text("role_arn", "profile_name") != "" {
		return nil, errors.New("role_arn and profile_name are not supported: give an access key as login and password")
	}
	b := &s3Bucket{awsSigner: awsSigner{
		region:       cmp.Or(extra.Text("region_name"), getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION"), "us-east-1"),
		accessKey:    cmp.Or(c.Login, extra.Text("aws_access_key_id")),
		secretKey:    cmp.Or(c.Password, extra.Text("aws_secret_access_key")),
		sessionToken: extra.Text("aws_session_token"),
	}}
	if b.accessKey == "" {
		b.accessKey, b.secretKey, b.sessionToken = getenv("AWS_ACCESS_KEY_ID"), getenv("AWS_SECRET_ACCESS_KEY"), getenv("AWS_SESSION_TOKEN")
	}
	if !s3Name.MatchString(name) {
		return nil, fmt.Errorf("%q is not the name of a bucket", name)
	}
	if !s3Name.MatchString(b.region) {
		return nil, fmt.Errorf("%q is not the name of a region", b.region)
	}
	if c.Host != "" && extra.Text("endpoint_url") == "" {
		return nil, errors.New("its host is not used: put the server's URL in extra as endpoint_url")
	}

	endpoint := cmp.Or(extra.Text("endpoint_url"), getenv("AWS_ENDPOINT_URL_S3"), getenv("AWS_ENDPOINT_URL"))
	switch aws := "s3." + b.region + ".amazonaws.com"; {
	case endpoint != "":
		endpoint = strings.TrimSuffix(endpoint, "/") + "/" + name
	case strings.Contains(name, "."): // the wildcard certificate does not cover it as a host
		endpoint = "https://" + aws + "/" + name
	default:
		endpoint = "https://" + name + "." + aws + "/"
	}
	var err error
	if b.url, err = parseWebURL(endpoint); err != nil {
		return nil, errors.New("endpoint_url must be a URL such as https://s3.example.com")
	}
	return b, nil
}

// find returns the first key that equals or matches the pattern, or lies under it if it ends in a slash.
func (b *s3Bucket) find(ctx context.Context, pattern string) (string, error) {
	query := url.Values{"list-type": {"2"}, "prefix": {pattern}}
	wildcard := strings.IndexAny(pattern, globSigns)
	if wildcard >= 0 {
		query.Set("prefix", pattern[:wildcard])
	}
	for range maxS3Pages {
		page, err := b.list(ctx, query)
		if err != nil {
			return "", err
		}
		for _, key := range page.Keys {
			matched, _ := doublestar.Match(pattern, key) // a malformed pattern is a plain name
			// Consoles make an empty object to stand for a folder, which is not yet a file in it.
			inside := strings.HasSuffix(pattern, "/") && strings.HasPrefix(key, pattern)
			if (matched || inside || key == pattern) && !strings.HasSuffix(key, "/") {
				return key, nil
			}
		}
		// A plain key sorts before every other that starts with it.
		if page.Next == "" || wildcard < 0 && len(page.Keys) > 0 && !strings.HasSuffix(pattern, "/") {
			return "", nil
		}
		query.Set("continuation-token", page.Next)
	}
	return "", fmt.Errorf("the keys that start with %q fill more than %d pages, the limit: put more of the key before its first wildcard", query.Get("prefix"), maxS3Pages)
}

func (b *s3Bucket) list(ctx context.Context, query url.Values) (*s3Page, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, b.url.String(), nil)
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	if b.accessKey != "" {
		b.sign(request, time.Now())
	}
	answer, err := exchange(b.client, request)
	if err != nil {
		return nil, err
	}
	var page s3Page
	err = xml.Unmarshal(answer.body, &page)
	switch region := answer.header.Get("X-Amz-Bucket-Region"); {
	case answer.status == http.StatusOK && err == nil && page.XMLName.Local == "ListBucketResult":
		return &page, nil
	case region != "" && region != b.region:
		return nil, fmt.Errorf("%s: the bucket is in %s: set region_name in extra", answer.request, region)
	case page.Code == "":
		return nil, fmt.Errorf("%s: the answer (status %d) is not a bucket's listing", answer.request, answer.status)
	case b.accessKey == "":
		return nil, fmt.Errorf("%s, with no access key: %s: %s", answer.request, page.Code, page.Message)
	default:
		return nil, fmt.Errorf("%s: %s: %s", answer.request, page.Code, page.Message)
	}
}
