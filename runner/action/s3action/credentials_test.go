package s3action

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// amazon stands in for S3, STS, the credentials endpoint of a container, and an instance's metadata service.
// Each access key that it issues says how it was got, and S3's one key is the access key that asked for it.
func amazon(w http.ResponseWriter, r *http.Request) {
	const roles = "/latest/meta-data/iam/security-credentials/"
	expiry := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	issueJSON := func(key string) {
		fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":"issued-secret","Token":"issued-token","Expiration":%q}`, key, expiry)
	}
	var form url.Values
	if r.Method == http.MethodPost {
		body, _ := io.ReadAll(r.Body)
		form, _ = url.ParseQuery(string(body))
	}
	caller, _ := signer(r)
	hasSession := r.Header.Get("X-Aws-Ec2-Metadata-Token") == "session"
	switch action := form.Get("Action"); {
	case strings.HasSuffix(form.Get("RoleArn"), "/closed"):
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>No.</Message></Error></ErrorResponse>")
	case action != "":
		proof := form.Get("WebIdentityToken")
		if action == "AssumeRole" {
			proof = caller + form.Get("ExternalId")
		}
		fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>issued-%s-by-%s</AccessKeyId><SecretAccessKey>issued-secret</SecretAccessKey>
			<SessionToken>issued-token</SessionToken><Expiration>%s</Expiration></Credentials></%[1]sResult></%[1]sResponse>`,
			action, filepath.Base(form.Get("RoleArn")), proof, expiry)
	case r.URL.Path == "/container" && r.Header.Get("Authorization") == "pod-token":
		issueJSON("issued-container")
	case r.URL.Path == "/latest/api/token" && r.Method == http.MethodPut:
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", r.Header.Get("X-Aws-Ec2-Metadata-Token-Ttl-Seconds"))
		fmt.Fprint(w, "session")
	case r.URL.Path == roles && hasSession:
		fmt.Fprint(w, "worker")
	case r.URL.Path == roles+"worker" && hasSession:
		issueJSON("issued-instance")
	case !r.URL.Query().Has("list-type"):
		http.NotFound(w, r)
	case strings.HasPrefix(caller, "issued-") != (r.Header.Get("X-Amz-Security-Token") == "issued-token"):
		refuse(w, http.StatusForbidden, "InvalidAccessKeyId")
	default:
		listing(w, caller, "")
	}
}

func TestCredentials(t *testing.T) {
	loopback := httptest.NewServer(http.HandlerFunc(amazon))
	defer loopback.Close()
	noRole := httptest.NewServer(http.NotFoundHandler())
	defer noRole.Close()
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	const role = "arn:aws:iam::123456789012:role/"
	type env = map[string]string
	key := env{"AWS_ACCESS_KEY_ID": "ENV", "AWS_SECRET_ACCESS_KEY": "secret"}
	profiles := env{"AWS_CONFIG_FILE": file("[default]\naws_access_key_id = DEFAULT\naws_secret_access_key = secret\n" +
		"[profile lake]\nsource_profile = default\nrole_arn = " + role + "reader\n")}
	webIdentity := env{"AWS_WEB_IDENTITY_TOKEN_FILE": file("jwt"), "AWS_ROLE_ARN": role + "pod"}
	instance := env{"AWS_EC2_METADATA_SERVICE_ENDPOINT": loopback.URL, "AWS_EC2_METADATA_DISABLED": "false"}

	for _, test := range []struct {
		name, connection string
		runner, task     env
		want, refusal    string
	}{
		{name: "the connection's key comes first", connection: "OWN:secret@", runner: key, want: "OWN"},
		{name: "a key needs none of the runner's profiles", connection: "OWN:secret@", runner: env{"AWS_PROFILE": "gone"}, want: "OWN"},
		{name: "the runner's key", runner: key, want: "ENV"},
		{name: "the task's key comes before the runner's role", runner: webIdentity, task: key, want: "ENV"},
		{name: "the default profile", runner: profiles, want: "DEFAULT"},
		{name: "the connection's profile comes before the environment's key", connection: "?profile_name=lake", runner: profiles, task: key, want: "issued-reader-by-DEFAULT"},
		{name: "the task's profile", runner: profiles, task: env{"AWS_PROFILE": "lake"}, want: "issued-reader-by-DEFAULT"},
		{name: "a Pod's web identity", runner: webIdentity, want: "issued-pod-by-jwt"},
		{name: "a container's role", want: "issued-container", runner: env{
			"AWS_CONTAINER_CREDENTIALS_FULL_URI": loopback.URL + "/container", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": file("pod-token"),
		}},
		{name: "an instance's role", runner: instance, want: "issued-instance"},
		{name: "an instance with no role", runner: env{"AWS_EC2_METADATA_SERVICE_ENDPOINT": noRole.URL, "AWS_EC2_METADATA_DISABLED": "false"}, want: "nobody"},
		{name: "nothing at all", want: "nobody"},
		{name: "unsigned by choice", connection: `?config_kwargs={"signature_version":"unsigned"}`, runner: webIdentity, want: "nobody"},
		{name: "a role by a key", connection: "OWN:secret@?role_arn=" + role + `reader&assume_role_kwargs={"ExternalId":"7"}`, want: "issued-reader-by-OWN7"},
		{name: "a role by the instance's role", connection: "?role_arn=" + role + "reader", runner: instance, want: "issued-reader-by-issued-instance"},
		{name: "a role by the connection's web identity", want: "issued-reader-by-own",
			connection: "?role_arn=" + role + "reader&assume_role_method=assume_role_with_web_identity&assume_role_with_web_identity_token_file=" + file("own")},

		{name: "a role that is refused", connection: "OWN:secret@?role_arn=" + role + "closed", refusal: "AccessDenied"},
		{name: "a role with nothing to assume it by", connection: "?role_arn=" + role + "reader", refusal: "none were found"},
		{name: "a web identity whose file is missing", runner: env{"AWS_WEB_IDENTITY_TOKEN_FILE": "/no/token", "AWS_ROLE_ARN": role + "pod"}, refusal: "/no/token"},
		{name: "an unknown profile", connection: "?profile_name=other", runner: profiles, refusal: "other"},
		{name: "an unknown method", connection: "?role_arn=" + role + "reader&assume_role_method=assume_role_with_saml", refusal: "assume_role_method must be"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Setenv("AWS_ENDPOINT_URL_STS", loopback.URL)
			for name, value := range test.runner {
				t.Setenv(name, value)
			}
			s := search{t: t, server: amazon, connection: "aws://" + test.connection, env: test.task}
			got, err := s.find("*")
			if got != test.want || err != nil && (test.refusal == "" || !strings.Contains(err.Error(), test.refusal)) || err == nil && test.refusal != "" {
				t.Errorf("signed as %q, %v; want %q, %q", got, err, test.want, test.refusal)
			}
			if strings.HasPrefix(got, "issued-") && !slices.Equal(s.masked, []string{"issued-secret", "issued-token"}) {
				t.Errorf("masked %q", s.masked)
			}
		})
	}
}

func TestARoleIsAssumedWhereTheBucketIs(t *testing.T) {
	t.Parallel()
	for extra, want := range map[string]string{
		"region_name=eu-west-1":                           "sts.eu-west-1.amazonaws.com",
		"endpoint_url=https://s3.us-east-1.amazonaws.com": "sts.us-east-1.amazonaws.com",
		"endpoint_url=https://store.example":              "store.example",
		`endpoint_url=https://store.example&service_config={"sts":{"endpoint_url":"https://keys.example"}}`: "keys.example",
	} {
		var asked string
		s := search{t: t, connection: "aws://OWN:secret@?role_arn=arn:aws:iam::123456789012:role/reader&" + extra, server: func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				asked = r.URL.Host
			}
			amazon(w, r)
		}}
		if _, err := s.find("*"); err != nil || asked != want {
			t.Errorf("with %s, asked %q (%v), want %s", extra, asked, err, want)
		}
	}
}

func TestAnInstancesRoleIsOnlyForAmazon(t *testing.T) {
	for endpoint, want := range map[string]bool{
		"": true, "https://bucket.vpce-1a2b.s3.us-east-1.vpce.amazonaws.com": true,
		"http://127.0.0.1:9000": false, "https://amazonaws.com.example": false, "https://store.example/.amazonaws.com": false,
	} {
		if got := usesInstanceRole(endpoint, ""); got != want {
			t.Errorf("%q: %t", endpoint, got)
		}
	}
}
