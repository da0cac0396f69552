// Package dataseturi gives each dataset one spelling of its URI. Every URI must pass through it before it is stored or
// compared, and normalizing twice changes nothing.
package dataseturi

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// These are listed in docs/limits.md.
const (
	maxURIBytes = 1500
	// MaxAliasBytes bounds a URI and its alias, which PostgreSQL must index together.
	MaxAliasBytes = 2600
)

// Normalize returns the one spelling of a dataset's URI. The scheme and a DNS name are put in lower case, query parameters
// are sorted, and credentials and trailing slashes are dropped. A plain name stays as it is.
// A table's URI as Airflow or AWS spells it becomes the one that its OpenLineage name gives, and where the system folds
// identifiers, it is put in lower case and loses its quotes.
func Normalize(text string) (string, error) {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return "", errors.New("a dataset's URI cannot be empty")
	case len(text) > maxURIBytes:
		return "", fmt.Errorf("a dataset's URI cannot be longer than %d bytes", maxURIBytes)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return "", errors.New("a dataset's URI must be UTF-8 text with no control characters")
	}
	scheme, rest, found := strings.Cut(text, "://")
	scheme = strings.ToLower(scheme)
	if !found || scheme == "" || strings.Trim(scheme, "abcdefghijklmnopqrstuvwxyz0123456789+-.:_") != "" {
		return glueARN.ReplaceAllString(text, "$1/$2"), nil
	}
	location, query, _ := strings.Cut(rest, "?")
	host, path := location, ""
	if i := strings.IndexByte(location, '/'); i >= 0 {
		host, path = location[:i], location[i:]
	}
	user := ""
	if i := strings.LastIndexByte(host, '@'); i >= 0 && !isSnapshot(scheme, location) {
		// In Azure's URIs the part before the @ is the container, so it tells datasets apart.
		if container, _, _ := strings.Cut(host[:i], ":"); strings.HasPrefix(scheme, "abfs") || strings.HasPrefix(scheme, "wasb") {
			user = container + "@"
		}
		host = host[i+1:]
	}
	if strings.HasPrefix(scheme, "x-") { // Airflow leaves the spelling of these schemes to their users
		return scheme + "://" + host + path + rest[len(location):], nil
	}
	if slices.Contains(caselessHosts, scheme) {
		host = strings.ToLower(host)
	}
	if trimmed := strings.TrimRightFunc(path, func(r rune) bool { return r == '/' || unicode.IsSpace(r) }); trimmed != "" || host != "" || path == "" {
		path = trimmed
	} else {
		path = "/"
	}
	tableScheme, tableHost, tablePath := table(scheme, host, path)
	tableHost = withUsualPort(tableScheme, tableHost, tablePath)
	if tableScheme != scheme || tableHost != host || tablePath != path {
		// Dropping quotes or a port may leave a spelling that needs more work, and adding a port one that is too long.
		return Normalize(tableScheme + "://" + tableHost + tablePath + rest[len(location):])
	}
	normal := scheme + "://" + user + host + path
	if query != "" {
		parameters := strings.Split(query, "&")
		for i := range parameters {
			parameters[i] = strings.TrimSpace(parameters[i])
		}
		slices.Sort(parameters)
		normal += "?" + strings.Join(parameters, "&")
	}
	if normal != strings.TrimSpace(normal) { // as when a space came before the last slash
		return Normalize(normal)
	}
	return normal, nil
}

// isSnapshot reports whether an @ begins the time of a BigQuery table, as in project.set.table@1704067200000, and so ends no credentials.
func isSnapshot(scheme, location string) bool {
	_, when, _ := strings.Cut(location, "@")
	return scheme == "bigquery" && when != "" && strings.Trim(when, "-0123456789") == ""
}

// caselessHosts are the schemes whose authority is a DNS name. In others it may be a table's name, where case counts.
var caselessHosts = []string{"http", "https", "ftp", "sftp", "hdfs", "kafka", "postgres", "postgresql", "mysql", "mariadb", "trino"}

// A default port is the same as none. It is written where OpenLineage's names have one, and left out elsewhere.
var (
	writtenPorts = map[string]string{"postgres": ":5432", "mysql": ":3306", "trino": ":8080", "mssql": ":1433", "sqlserver": ":1433", "oracle": ":1521",
		"redshift": ":5439", "kafka": ":9092"}
	omittedPorts = map[string]string{"http": ":80", "https": ":443", "ftp": ":21", "sftp": ":22", "hive": ":10000", "snowflake": ":443", "databricks": ":443"}
)

func withUsualPort(scheme, host, path string) string {
	hasPort := strings.LastIndexByte(host, ':') > strings.LastIndexByte(host, ']')
	if !hasPort && host != "" && path != "" { // without a path, the host may be a table's name
		return host + writtenPorts[scheme]
	}
	if bare := strings.TrimSuffix(host, omittedPorts[scheme]); bare != "" && strings.LastIndexByte(bare, ':') <= strings.LastIndexByte(bare, ']') {
		return strings.TrimSpace(bare)
	}
	return host
}

// glueARN matches the ARN of a Glue table. OpenLineage's name for the table has a slash where the ARN has its last colon.
var glueARN = regexp.MustCompile(`^(arn:aws[a-z-]*:glue:[^:/]*:[^:/]*):(table/.+)$`)
