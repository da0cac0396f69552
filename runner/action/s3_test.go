package action

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/testkit/daemontest"
)

func TestS3SensorOnSeaweedFS(t *testing.T) {
	t.Parallel()
	weed := daemontest.Program(t, "weed")
	r, ports := newRig(t), rigPorts(t, 8)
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
	r.connect("aws://?endpoint_url=" + webServer(t, false).URL)
	poke("lake", "a").ends(api.Errored, "not a bucket's listing")

	newRig(t, "AWS_ENDPOINT_URL="+endpoint, "AWS_ACCESS_KEY_ID=AK", "AWS_SECRET_ACCESS_KEY="+rigSecret).
		poke(dag.Sensor{S3: &dag.S3{Bucket: "lake", Key: keys[2]}}).ends(api.Succeeded)
}
