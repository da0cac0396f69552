package s3action

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ bucket, extra, want string }{
		{"lake", "", "https://lake.s3.us-east-1.amazonaws.com/"},
		{"lake", "region_name=eu-west-1", "https://lake.s3.eu-west-1.amazonaws.com/"},
		{"lake", "region_name=cn-north-1", "https://lake.s3.cn-north-1.amazonaws.com.cn/"},
		{"my.lake", "region_name=eu-west-1", "https://s3.eu-west-1.amazonaws.com/my.lake"},
		{"lake", "endpoint_url=https://store.example/", "https://store.example/lake"},
		{"lake", `endpoint_url=https://all.example&service_config={"s3":{"endpoint_url":"https://store.example"}}`, "https://store.example/lake"},
	} {
		s := search{t: t, bucket: test.bucket, connection: "aws://KEY:secret@?" + test.extra, server: func(w http.ResponseWriter, r *http.Request) {
			listing(w, r.URL.Scheme+"://"+r.URL.Host+r.URL.Path+" ", "")
		}}
		if got, err := s.find("**"); got != test.want+" " {
			t.Errorf("%s with %s is at %q (%v), want %s", test.bucket, test.extra, got, err, test.want)
		}
	}
}

func TestRetriesWhileTheServerIsBusy(t *testing.T) {
	t.Parallel()
	requests := 0
	s := search{t: t, server: func(w http.ResponseWriter, _ *http.Request) {
		requests++
		switch requests {
		case 1:
			refuse(w, http.StatusServiceUnavailable, "SlowDown")
		case 2:
			refuse(w, http.StatusInternalServerError, "InternalError")
		default:
			listing(w, "a", "")
		}
	}}
	if got, err := s.find("a"); got != "a" {
		t.Errorf("found %q: %v", got, err)
	}
}

func TestGivesUp(t *testing.T) {
	t.Setenv("AWS_MAX_ATTEMPTS", "2")
	for _, test := range []struct {
		status   int
		code     string
		requests int
	}{{http.StatusServiceUnavailable, "SlowDown", 2}, {http.StatusForbidden, "AccessDenied", 1}} {
		requests := 0
		s := search{t: t, server: func(w http.ResponseWriter, _ *http.Request) {
			requests++
			refuse(w, test.status, test.code)
		}}
		if _, err := s.find("a"); err == nil || !strings.Contains(err.Error(), test.code) || requests != test.requests {
			t.Errorf("status %d: after %d requests, %v", test.status, requests, err)
		}
	}
}

func TestAnotherServersPageIsNoEmptyListing(t *testing.T) {
	t.Parallel()
	s := search{t: t, server: func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html><body>Sign in</body></html>") }}
	if _, err := s.find("a"); err == nil || !strings.Contains(err.Error(), "not a bucket's listing") {
		t.Error(err)
	}
}

func TestFollowsABucketToItsRegion(t *testing.T) {
	t.Parallel()
	for status, code := range map[int]string{
		http.StatusMovedPermanently: "PermanentRedirect", http.StatusTemporaryRedirect: "TemporaryRedirect", http.StatusBadRequest: "AuthorizationHeaderMalformed",
	} {
		var asked []string
		s := search{t: t, server: func(w http.ResponseWriter, r *http.Request) {
			_, region := signer(r)
			asked = append(asked, r.URL.Host+" "+region)
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			switch {
			case region != "eu-north-1":
				refuse(w, status, code)
			case r.FormValue("continuation-token") == "":
				listing(w, "other", "2")
			default:
				listing(w, "a.done", "")
			}
		}}
		there := "lake.s3.eu-north-1.amazonaws.com eu-north-1"
		if got, err := s.find("*.done"); got != "a.done" || !slices.Equal(asked, []string{"lake.s3.us-east-1.amazonaws.com us-east-1", there, there}) {
			t.Errorf("%s: found %q (%v) by asking %q", code, got, err, asked)
		}
	}
}

func TestARegionInAnAnswerCannotNameAnotherHost(t *testing.T) {
	t.Parallel()
	s := search{t: t, server: func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host != "lake.s3.us-east-1.amazonaws.com" {
			t.Errorf("asked %s", r.URL)
		}
		w.Header().Set("X-Amz-Bucket-Region", "other.example/")
		refuse(w, http.StatusMovedPermanently, "PermanentRedirect")
	}}
	if _, err := s.find("a"); err == nil {
		t.Error("no error")
	}
}

func TestStopsListingAtItsLimit(t *testing.T) {
	t.Parallel()
	findOnPage := func(last int) (string, error) {
		s := search{t: t, server: func(w http.ResponseWriter, r *http.Request) {
			before, _ := strconv.Atoi(r.FormValue("continuation-token"))
			listing(w, map[bool]string{false: "in/other", true: "in/z.done"}[before+1 == last], fmt.Sprint(before+1))
		}}
		return s.find("in/*.done")
	}
	if got, err := findOnPage(maxPages); got != "in/z.done" {
		t.Errorf("found %q: %v", got, err)
	}
	if _, err := findOnPage(maxPages + 1); err == nil || !strings.Contains(err.Error(), "1000 pages") {
		t.Errorf("past the limit: %v", err)
	}
}
