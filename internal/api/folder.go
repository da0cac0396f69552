package api

// DagFile is a file of the DAG folder. That of a Python file has the documents that it was converted to as its Source.
type DagFile struct {
	Path   string
	Source string
	// Error says why it could not be read. With a Source too, only part of it could not: its other DAGs stay as they are.
	Error string
	// Pending says that it has yet to be read, so its DAGs and its error stay as they are. Path may then be a folder.
	Pending bool
	// Values says that it is the file of --values.
	Values bool
}

// FileNote is an error or a warning about a file of the DAG folder.
type FileNote struct {
	Path    string
	Message string
	Refused bool
}
