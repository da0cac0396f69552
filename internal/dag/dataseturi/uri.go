// Package dataseturi gives each dataset one spelling of its URI. Every URI must pass through it before it is stored or
// compared, and normalizing twice changes nothing.
package dataseturi

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxURIBytes = 1500 // listed in docs/limits.md

// Normalize returns the one spelling of a dataset's URI. The scheme and a DNS name are put in lower case, query parameters
// are sorted, and credentials and trailing slashes are dropped. A plain name stays as it is.
// A table's URI as Airflow spells it becomes the one that its OpenLineage name gives.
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
		return text, nil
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
	normal := tableURI(scheme, host, path)
	if normal == "" {
		normal = scheme + "://" + user + host + path
	}
	if query != "" {
		parameters := strings.Split(query, "&")
		for i := range parameters {
			parameters[i] = strings.TrimSpace(parameters[i])
		}
		slices.Sort(parameters)
		normal += "?" + strings.Join(parameters, "&")
	}
	normal = strings.TrimSpace(normal)
	if len(normal) > maxURIBytes { // by its port
		return Normalize(normal)
	}
	return normal, nil
}

// isSnapshot reports whether an @ begins the time of a BigQuery table, as in project.set.table@1704067200000, and so ends no credentials.
func isSnapshot(scheme, location string) bool {
	_, when, _ := strings.Cut(location, "@")
	return scheme == "bigquery" && when != "" && strings.Trim(when, "-0123456789") == ""
}

// tableSchemes has the databases whose tables Airflow names by a path, and OpenLineage with dots.
var tableSchemes = []struct {
	scheme, known string
	parts         int
	port          string // that Airflow adds
}{
	{"postgres", "postgres", 3, ":5432"}, {"postgresql", "postgres", 3, ":5432"}, {"mysql", "mysql", 2, ":3306"}, {"mariadb", "mysql", 2, ":3306"},
	{"trino", "trino", 3, ":8080"}, {"mssql", "mssql", 3, ":1433"}, {"oracle", "oracle", 3, ":1521"}, {"redshift", "redshift", 3, ":5439"},
	{"hive", "hive", 2, ""}, {"snowflake", "snowflake", 3, ""}, {"bigquery", "bigquery", 2, ""},
}

// tableURI returns "" unless the URI names a table by a path.
func tableURI(scheme, host, path string) string {
	for _, kind := range tableSchemes {
		if kind.scheme != scheme || host == "" || strings.Count(path, "/") != kind.parts || strings.Contains(path, "//") {
			continue
		}
		table := strings.ReplaceAll(path[1:], "/", ".")
		if scheme == "bigquery" { // whose project is part of the table's name
			return "bigquery://" + host + "." + table
		}
		if strings.LastIndexByte(host, ':') <= strings.LastIndexByte(host, ']') {
			host += kind.port
		}
		return kind.known + "://" + host + "/" + table
	}
	return ""
}

// caselessHosts are the schemes whose authority is a DNS name. In others it may be a table's name, where case counts.
var caselessHosts = []string{"http", "https", "ftp", "sftp", "hdfs", "postgres", "postgresql", "mysql", "mariadb", "trino", "kafka"}
