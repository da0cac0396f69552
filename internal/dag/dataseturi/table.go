package dataseturi

import (
	"path"
	"slices"
	"strings"
)

// system says how a kind of database names its tables.
type system struct {
	scheme string // its one spelling
	parts  int    // in the path by which Airflow names a table, which OpenLineage names with dots
	folds  bool   // it folds identifiers, and tools report them in either case, with or without quotes
	inFile bool   // the path is that of a file, whose case counts, and then the table's name
}

var systems = map[string]system{
	"postgres":     {scheme: "postgres", parts: 3, folds: true},
	"postgresql":   {scheme: "postgres", parts: 3, folds: true},
	"redshift":     {scheme: "redshift", parts: 3, folds: true},
	"snowflake":    {scheme: "snowflake", parts: 3, folds: true},
	"oracle":       {scheme: "oracle", parts: 3, folds: true},
	"mssql":        {scheme: "mssql", parts: 3, folds: true},
	"sqlserver":    {scheme: "sqlserver", parts: 3, folds: true},
	"trino":        {scheme: "trino", parts: 3, folds: true},
	"hive":         {scheme: "hive", parts: 2, folds: true},
	"databricks":   {scheme: "databricks", parts: 3, folds: true},
	"unitycatalog": {scheme: "unitycatalog", parts: 3, folds: true},
	"duckdb":       {scheme: "duckdb", folds: true, inFile: true},
	"sqlite":       {scheme: "sqlite", folds: true, inFile: true},
	"mysql":        {scheme: "mysql", parts: 2},
	"mariadb":      {scheme: "mysql", parts: 2},
	"bigquery":     {scheme: "bigquery", parts: 2},
}

var (
	unquote        = strings.NewReplacer(`"`, "", "`", "", "[", "", "]", "")
	fileExtensions = []string{".db", ".db3", ".sqlite", ".sqlite3", ".duckdb", ".ddb"}
)

// Fold returns an identifier, such as a column's name, as it is compared in the system that a normalized URI belongs to.
func Fold(uri, identifier string) string {
	if scheme, _, _ := strings.Cut(uri, "://"); systems[scheme].folds {
		return fold(identifier)
	}
	return identifier
}

func fold(identifier string) string { return strings.ToLower(unquote.Replace(identifier)) }

// table gives the parts of a table's URI their one spelling. It leaves those of any other URI as they are.
func table(scheme, host, name string) (_, _, _ string) {
	kind, known := systems[scheme]
	switch depth := strings.Count(name, "/"); {
	case !known:
		return scheme, host, name
	case kind.inFile:
		folder, last := path.Split(name)
		if slices.Contains(fileExtensions, strings.ToLower(path.Ext(last))) { // the file as a whole
			return scheme, host, name
		}
		return scheme, host, folder + fold(last)
	case host == "" || depth > kind.parts || strings.Contains(name, "//"):
		return kind.scheme, host, name
	case depth == kind.parts && scheme == "bigquery": // whose project is part of the table's name
		return scheme, host + strings.ReplaceAll(name, "/", "."), ""
	case depth == kind.parts:
		name = "/" + strings.ReplaceAll(name[1:], "/", ".")
	}
	if !kind.folds {
		return kind.scheme, host, name
	}
	if name == "" && !strings.Contains(host, ":") { // an event's namespace was only the system's name
		return kind.scheme, fold(host), ""
	}
	return kind.scheme, strings.ToLower(host), fold(name)
}
