package s3action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/freshet-dev/freshet/internal/connection"
)

// accessKey returns the connection's key or, unless that names a profile, the one in the task's environment.
func (b Bucket) accessKey() (_ aws.CredentialsProvider, given bool) {
	c, extra := b.Connection, connection.ExtraOf(b.Connection)
	id, secret, token := cmp.Or(c.Login, extra.Text("aws_access_key_id")), cmp.Or(c.Password, extra.Text("aws_secret_access_key")), extra.Text("aws_session_token")
	if id == "" && extra.Text("profile_name") == "" {
		id, secret, token = b.Getenv("AWS_ACCESS_KEY_ID"), b.Getenv("AWS_SECRET_ACCESS_KEY"), b.Getenv("AWS_SESSION_TOKEN")
	}
	return credentials.NewStaticCredentialsProvider(id, secret, token), id != ""
}

// credentials returns what requests to the endpoint are signed with, or nil if they are anonymous.
// A source that is set up and fails is an error. Only the instance's role, which the SDK tries when none is, may be missing.
func (b Bucket) credentials(ctx context.Context, settings aws.Config, endpoint string) (aws.CredentialsProvider, error) {
	extra := connection.ExtraOf(b.Connection)
	if extra.Object("config_kwargs").Text("signature_version") == "unsigned" {
		return nil, nil
	}
	if aws.IsCredentialsProvider(settings.Credentials, (*ec2rolecreds.Provider)(nil)) {
		settings.Credentials = b.instanceRole(ctx, settings.Credentials, endpoint)
	}
	provider, err := b.assumeRole(settings, endpoint)
	if err != nil || provider == nil {
		return nil, err
	}
	found, err := provider.Retrieve(ctx)
	if err != nil {
		return nil, fmt.Errorf("get credentials: %w", err)
	}
	b.Mask(found.SecretAccessKey)
	b.Mask(found.SessionToken)
	return provider, nil
}

// instanceRole returns nil if the machine has no role to use.
func (b Bucket) instanceRole(ctx context.Context, role aws.CredentialsProvider, endpoint string) aws.CredentialsProvider {
	if !usesInstanceRole(endpoint, os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT")) {
		return nil
	}
	if _, err := role.Retrieve(ctx); err != nil {
		b.Logf("No credentials were found, and the last place to look answered: %v", err)
		return nil
	}
	return role
}

// usesInstanceRole is false for another maker's server. An EC2 instance's role means nothing there, and must not be shown to it.
// A metadata service that the runner names is asked for any server.
func usesInstanceRole(endpoint, metadataService string) bool {
	return isAmazon(endpoint) || metadataService != ""
}

// assumeRole returns the credentials of the connection's role_arn or, if it has none, those of settings.
func (b Bucket) assumeRole(settings aws.Config, endpoint string) (aws.CredentialsProvider, error) {
	extra := connection.ExtraOf(b.Connection)
	role, arguments := extra.Text("role_arn"), extra.Object("assume_role_kwargs")
	if role == "" {
		return settings.Credentials, nil
	}
	service := sts.NewFromConfig(settings, func(o *sts.Options) {
		if named := b.endpoint("sts", ""); named != "" {
			o.BaseEndpoint = &named
		} else if o.BaseEndpoint == nil && !isAmazon(endpoint) { // MinIO and Ceph answer for STS too
			o.BaseEndpoint = &endpoint
		}
	})
	session := cmp.Or(arguments.Text("RoleSessionName"), "freshet")
	switch method := cmp.Or(extra.Text("assume_role_method"), "assume_role"); method {
	case "assume_role":
		if settings.Credentials == nil {
			return nil, errors.New("role_arn needs credentials to assume the role with, and none were found")
		}
		return aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(service, role, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = session
			if id := arguments.Text("ExternalId"); id != "" {
				o.ExternalID = &id
			}
		})), nil
	case "assume_role_with_web_identity":
		file := cmp.Or(extra.Text("assume_role_with_web_identity_token_file"), b.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"))
		if file == "" {
			return nil, errors.New("a web identity needs assume_role_with_web_identity_token_file in extra")
		}
		return aws.NewCredentialsCache(stscreds.NewWebIdentityRoleProvider(service, role, stscreds.IdentityTokenFile(file), func(o *stscreds.WebIdentityRoleOptions) {
			o.RoleSessionName = session
		})), nil
	default:
		return nil, fmt.Errorf("assume_role_method must be assume_role or assume_role_with_web_identity, not %q", method)
	}
}
