package awstest

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/daemontest"
)

// The one access key of a Storage.
const (
	AccessKey = "AK"
	SecretKey = "secret-key-of-a-test-bucket"
)

// Storage is a real server that is like S3, on loopback.
type Storage struct {
	Endpoint string

	t     testing.TB
	filer string
}

// Start runs SeaweedFS until the test ends.
func Start(t testing.TB) *Storage {
	t.Helper()
	weed, dir := daemontest.Program(t, "weed"), t.TempDir()
	identities := filepath.Join(dir, "s3.json")
	if err := os.WriteFile(identities, []byte(`{"identities":[{"name":"a","credentials":[{"accessKey":"`+AccessKey+`","secretKey":"`+SecretKey+`"}],"actions":["Admin"]}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none", "-filer.saveToFilerLimit=65536",
		"-s3", "-s3.config=" + identities, "-s3.port.iceberg=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"}
	ports := map[string]string{}
	for _, part := range []string{"s3", "filer", "master", "volume"} {
		calls := daemontest.Port(t)
		ports[part] = daemontest.Port(t)
		args = append(args, "-"+part+".port="+ports[part], "-"+part+".port.grpc="+calls)
		t.Cleanup(func() { os.Remove(filepath.Join("/tmp", "seaweedfs-"+part+"-grpc-"+calls+".sock")) })
	}
	daemontest.Serve(t, ports["s3"], weed, args...)
	return &Storage{Endpoint: "http://127.0.0.1:" + ports["s3"], t: t, filer: "http://127.0.0.1:" + ports["filer"]}
}

// Put stores an object under BUCKET/KEY, and makes the bucket if there is none.
func (s *Storage) Put(path, text string) { s.send(http.MethodPut, path, text) }

// Delete deletes an object.
func (s *Storage) Delete(path string) { s.send(http.MethodDelete, path, "") }

func (s *Storage) send(method, path, text string) {
	s.t.Helper()
	request, err := http.NewRequest(method, s.filer+(&url.URL{Path: "/buckets/" + path}).EscapedPath(), strings.NewReader(text))
	if err != nil {
		s.t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		s.t.Fatalf("%s %s: %s", method, path, response.Status)
	}
}
