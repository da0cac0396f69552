package action

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/testkit/daemontest"
)

func TestS3SensorOnSeaweedFS(t *testing.T) {
	t.Parallel()
	weed := daemontest.Program(t, "weed")
	r, ports := newRig(t), rigPorts(t, 9)
	identities := r.write("s3.json", `{"identities":[{"name":"a","credentials":[{"accessKey":"AK","secretKey":"`+rigSecret+`"}],"actions":["Admin"]}]}`)
	args := []string{
		"server", "-dir=" + r.dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-s3", "-s3.config=" + identities, "-s3.port.iceberg=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock",
	}
	for i, part := range []string{"s3", "filer", "master", "volume"} {
		args = append(args, "-"+part+".port="+ports[i], "-"+part+".port.grpc="+ports[4+i])
		t.Cleanup(func() { os.Remove(filepath.Join("/tmp", "seaweedfs-"+part+"-grpc-"+ports[4+i]+".sock")) })
	}
	daemontest.Serve(t, ports[0], weed, args...)
	keys := []string{"in/2024-03-01/_SUCCESS", "in/a b+ż&.csv", "in/part-10", "many/z.done"}
	for i := range 1001 {
		keys = append(keys, fmt.Sprintf("many/%04d", i))
	}
	for _, key := range keys {
		request, err := http.NewRequest(http.MethodPut, "http://127.0.0.1:"+ports[1]+(&url.URL{Path: "/buckets/lake/" + key}).EscapedPath(), nil)
		rigCheck(t, err)
		response, err := http.DefaultClient.Do(request)
		rigCheck(t, err)
		response.Body.Close()
	}

	endpoint := "http://127.0.0.1:" + ports[0]
	poke := func(bucket, key string) *rigRun {
		return r.poke(dag.Sensor{S3: &dag.S3{Connection: "c", Bucket: bucket, Key: key}})
	}
	r.connect("aws://AK:" + rigSecret + "@?endpoint_url=" + endpoint)
	for pattern, want := range map[string]string{
		"in/{{ ds }}/_SUCCESS": keys[0], "in/{{ ds }}/": keys[0], "in/*/_SUCCESS": keys[0], "**/_SUCCESS": keys[0],
		keys[1]: keys[1], "many/*.done": keys[3], "in/part-1": "", "in/*.gz": "", "none/": "",
	} {
		if run := poke("lake", pattern); want == "" {
			run.ends(api.Rescheduled)
		} else {
			run.returns(`"` + want + `"`)
		}
	}
	poke("none", "a").ends(api.Errored, "NoSuchBucket")
	poke("a/b", "a").ends(api.Errored, "not the name of a bucket")
	r.connect("aws://AK:" + rigSecret + "x@?endpoint_url=" + endpoint)
	poke("lake", "a").ends(api.Errored, "SignatureDoesNotMatch")
	r.connect("aws://?endpoint_url=" + endpoint)
	poke("lake", "a").ends(api.Errored, "no access key", "AccessDenied")
	r.connect("aws://?endpoint_url=http://127.0.0.1:" + ports[8])
	poke("lake", "a").ends(api.Errored, "refused")
	r.connect("aws://?endpoint_url=" + webServer(t, false).URL)
	poke("lake", "a").ends(api.Errored, "not a bucket's listing")

	newRig(t, "AWS_ENDPOINT_URL="+endpoint, "AWS_ACCESS_KEY_ID=AK", "AWS_SECRET_ACCESS_KEY="+rigSecret).
		poke(dag.Sensor{S3: &dag.S3{Bucket: "lake", Key: keys[2]}}).ends(api.Succeeded)
}

func TestS3Addresses(t *testing.T) {
	c := &api.Connection{Extra: []byte(`{"region_name":"eu-west-1"}`)}
	for name, want := range map[string]string{
		"lake":    "https://lake.s3.eu-west-1.amazonaws.com/",
		"my.lake": "https://s3.eu-west-1.amazonaws.com/my.lake",
	} {
		if bucket, err := locateBucket(c, func(string) string { return "" }, name); err != nil || bucket.url.String() != want {
			t.Errorf("bucket %s is at %v, %v; want %s", name, bucket, err, want)
		}
	}
}

// The keys and the signature are those of the listing example in Amazon's documentation. Nothing is sent.
func TestS3Signature(t *testing.T) {
	request, err := http.NewRequest(http.MethodGet, "https://examplebucket.s3.amazonaws.com/?max-keys=2&prefix=J", nil)
	rigCheck(t, err)
	signer := awsSigner{region: "us-east-1", accessKey: "AKIAIOSFODNN7EXAMPLE", secretKey: "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"}
	signer.sign(request, time.Date(2013, 5, 24, 0, 0, 0, 0, time.UTC))
	if got := request.Header.Get("Authorization"); !strings.HasSuffix(got, "=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7") {
		t.Errorf("Authorization: %s", got)
	}
}

func TestS3StopsListingAtItsLimit(t *testing.T) {
	t.Parallel()
	// Each bucket is named for the page that has the key.
	pages := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		before, _ := strconv.Atoi(r.FormValue("continuation-token"))
		key := "in/other"
		if r.URL.Path == fmt.Sprint("/", before+1) {
			key = "in/z.done"
		}
		fmt.Fprintf(w, "<ListBucketResult><Contents><Key>%s</Key></Contents><NextContinuationToken>%d</NextContinuationToken></ListBucketResult>", key, before+1)
	}))
	defer pages.Close()
	poke := func(page int) *rigRun {
		return newRig(t).connect("aws://?endpoint_url=" + pages.URL).poke(dag.Sensor{S3: &dag.S3{Connection: "c", Bucket: strconv.Itoa(page), Key: "in/*.done"}})
	}
	poke(maxS3Pages).returns(`"in/z.done"`)
	poke(maxS3Pages+1).ends(api.Errored, "1000 pages", "before its first wildcard")
}
