package s3action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/freshet-dev/freshet/internal/connection"
)

// usualAttempts is how often boto3, and so Airflow, sends a request that is throttled or fails on the way.
const usualAttempts = 5

const usualRegion = "us-east-1"

// plainName is what may stand in a host name or a path with no escaping.
var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// connect takes each setting from the connection, then from the task's environment, and then from where the SDK looks.
func (b Bucket) connect(ctx context.Context) (*client, error) {
	extra := connection.ExtraOf(b.Connection)
	endpoint := b.endpoint("s3", extra.Text("endpoint_url"))
	region := cmp.Or(extra.Text("region_name"), b.Getenv("AWS_REGION"), b.Getenv("AWS_DEFAULT_REGION"))
	switch {
	case !plainName.MatchString(b.Name):
		return nil, fmt.Errorf("%q is not the name of a bucket", b.Name)
	case region != "" && !plainName.MatchString(region):
		return nil, fmt.Errorf("%q is not the name of a region", region)
	case b.Connection.Host != "" && extra.Text("endpoint_url") == "":
		return nil, errors.New("its host is not used: put the server's URL in extra as endpoint_url")
	case endpoint != "" && hostOf(endpoint) == "":
		return nil, errors.New("endpoint_url must be a URL such as https://s3.example.com")
	}

	settings, err := b.settings(ctx, region)
	if err != nil {
		return nil, err
	}
	attempts, _ := strconv.Atoi(b.Getenv("AWS_MAX_ATTEMPTS"))
	settings.HTTPClient, settings.RetryMaxAttempts = b.HTTP, cmp.Or(max(attempts, 0), settings.RetryMaxAttempts, usualAttempts)
	chosen := s3.NewFromConfig(settings).Options()
	endpoint = cmp.Or(endpoint, aws.ToString(chosen.BaseEndpoint)) // a profile may name one
	if endpoint != "" {
		chosen.BaseEndpoint, chosen.UsePathStyle = &endpoint, true
	}
	if chosen.Credentials, err = b.credentials(ctx, settings, endpoint); err != nil {
		return nil, err
	}
	return &client{Client: s3.New(chosen), logf: b.Logf, anonymous: chosen.Credentials == nil}, nil
}

// settings leaves the runner's profiles unread if there is an access key, so that a fault in them fails no such task.
func (b Bucket) settings(ctx context.Context, region string) (aws.Config, error) {
	if key, given := b.accessKey(); given {
		return aws.Config{Region: cmp.Or(region, usualRegion), Credentials: key}, nil
	}
	return config.LoadDefaultConfig(ctx,
		config.WithSharedConfigProfile(cmp.Or(connection.ExtraOf(b.Connection).Text("profile_name"), b.Getenv("AWS_PROFILE"))),
		config.WithRegion(region), config.WithDefaultRegion(usualRegion), config.WithLogger(logging.Nop{}),
		config.WithDefaultsMode(aws.DefaultsModeLegacy), // "auto" would ask the instance's metadata service
	)
}

// endpoint returns the URL that the connection or the task's environment gives a service, or "".
// shared is the connection's URL for the services that have none of their own.
func (b Bucket) endpoint(service, shared string) string {
	own := connection.ExtraOf(b.Connection).Object("service_config").Object(service).Text("endpoint_url")
	return cmp.Or(own, shared, b.Getenv("AWS_ENDPOINT_URL_"+strings.ToUpper(service)), b.Getenv("AWS_ENDPOINT_URL"))
}

// hostOf returns "" for all but a web URL.
func hostOf(endpoint string) string {
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return strings.ToLower(u.Hostname())
}

// isAmazon reports whether an endpoint is Amazon's own, as it is when none is named.
func isAmazon(endpoint string) bool {
	host := hostOf(endpoint)
	return endpoint == "" || strings.HasSuffix(host, ".amazonaws.com") || strings.HasSuffix(host, ".amazonaws.com.cn")
}
