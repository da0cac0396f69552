package openlineage

import (
	"errors"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
)

// URI returns the URI of the dataset that has this name.
func (n Name) URI() (string, error) {
	if strings.TrimSpace(n.Namespace) == "" || n.Name == "" {
		return "", errors.New("a dataset needs a namespace and a name")
	}
	if word := strings.TrimSuffix(n.Namespace, "://"); !strings.Contains(word, ":") {
		return dataseturi.Normalize(word + "://" + n.Name)
	}
	return dataseturi.Normalize(strings.TrimRight(n.Namespace, "/") + "/" + strings.TrimLeft(n.Name, "/"))
}

// DatasetName is the reverse of URI. A dataset that has a plain name for its URI is put in the namespace given.
func DatasetName(uri, namespace string) Name {
	scheme, rest, found := strings.Cut(uri, "://")
	host, path, _ := strings.Cut(rest, "/")
	switch {
	case !found || rest == "":
		return Name{namespace, uri}
	case host == "" || path == "":
		return Name{scheme, rest}
	case scheme == "hdfs" || scheme == "file" || scheme == "dbfs": // a file system's names are absolute paths
		path = "/" + path
	}
	return Name{scheme + "://" + host, path}
}
