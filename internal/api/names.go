package api

// FormerNames is what a DAG and its tasks used to be called. It is stored with a DAG that has had a renamed_from.
type FormerNames struct {
	Dags     []string          `json:"dags,omitempty"`     // links to these lead to the DAG; oldest first
	Released []string          `json:"released,omitempty"` // other DAGs have since taken these, which its old versions still have
	Tasks    map[string]string `json:"tasks,omitempty"`    // from each former name of a task or a group to its latest
}

// ChangesNames reports whether the event tells that a name now leads elsewhere. All that was derived from DAG versions is then outdated.
func (e *Event) ChangesNames() bool { return e.Kind == DagEvent && e.Detail != nil && e.Detail.Names }
