package openlineage

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
)

// These follow OpenLineage's "Naming Conventions".

// URI returns the URI of the dataset that has this name.
func (n Name) URI() (string, error) {
	if strings.TrimSpace(n.Namespace) == "" || n.Name == "" {
		return "", errors.New("a dataset needs a namespace and a name")
	}
	word := strings.TrimSuffix(n.Namespace, "://")
	if strings.Contains(word, ":") {
		return dataseturi.Normalize(strings.TrimRight(n.Namespace, "/") + "/" + strings.TrimLeft(n.Name, "/"))
	}
	if strings.EqualFold(word, "bigquery") {
		n.Name = undecorated(n.Name)
	}
	// The name's start stands where a URI has its host, and all before an @ there would be dropped as credentials.
	start, _, _ := strings.Cut(n.Name, "/")
	return dataseturi.Normalize(word + "://" + strings.ReplaceAll(start, "@", "%40") + n.Name[len(start):])
}

// undecorated drops the decorator that picks a BigQuery table's partition ($20240101) or snapshot (@1704067200000).
// The table is the dataset, and its own name can hold neither sign.
func undecorated(table string) string {
	if at := strings.IndexAny(table, "$@"); at > 0 {
		return table[:at]
	}
	return table
}

// glueTable matches a table's URI, and also its ARN, which has a colon before "table".
var glueTable = regexp.MustCompile(`^(arn:aws[a-z-]*:glue:[^:/]*:[^:/]*)[:/](.+)$`)

// namespaceDepth is how many parts of the path belong to the namespace.
var namespaceDepth = map[string]int{"azurecosmos": 2, "box": 1, "filenet": 1, "mssharepoint": 1}

var (
	fileSystems  = []string{"hdfs", "file", "dbfs"}
	objectStores = []string{"s3", "gs", "abfss", "wasbs"}
)

// DatasetName is the reverse of URI. A dataset that has a plain name for its URI is put in the namespace given.
func DatasetName(uri, namespace string) Name {
	if match := glueTable.FindStringSubmatch(uri); match != nil {
		return Name{match[1], match[2]}
	}
	scheme, rest, found := strings.Cut(uri, "://")
	host, path, _ := strings.Cut(rest, "/")
	switch {
	case !found || rest == "":
		return Name{namespace, uri}
	case scheme == "bigquery" && path == "":
		return Name{scheme, undecorated(rest)}
	case scheme == "inmemory":
		return Name{"inmemory://", rest}
	case path == "" && slices.Contains(objectStores, scheme): // a whole bucket
		return Name{uri, "/"}
	case host == "" || path == "":
		return Name{scheme, strings.ReplaceAll(host, "%40", "@") + rest[len(host):]}
	case slices.Contains(fileSystems, scheme): // whose names are absolute paths
		return Name{scheme + "://" + host, "/" + path}
	}
	parts := strings.SplitN(rest, "/", 2+namespaceDepth[scheme])
	last := len(parts) - 1
	return Name{scheme + "://" + strings.Join(parts[:last], "/"), parts[last]}
}
