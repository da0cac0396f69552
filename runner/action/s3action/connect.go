package s3action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/freshet-dev/freshet/internal/connection"
)

// usualAttempts is how often boto3, and so Airflow, sends a request that is throttled or fails on the way.
const usualAttempts = 5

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

	options := []func(*config.LoadOptions) error{
		config.WithRegion(region), config.WithDefaultRegion("us-east-1"), config.WithLogger(logging.Nop{}),
		config.WithDefaultsMode(aws.DefaultsModeLegacy), // "auto" would ask the instance's metadata service
	}
	if key, given := b.accessKey(); given {
		options = append(options, config.WithCredentialsProvider(key))
	} else if profile := cmp.Or(extra.Text("profile_name"), b.Getenv("AWS_PROFILE")); profile != "" {
		options = append(options, config.WithSharedConfigProfile(profile))
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, err
	}
	settings.HTTPClient, settings.RetryMaxAttempts = b.HTTP, cmp.Or(settings.RetryMaxAttempts, usualAttempts)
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
