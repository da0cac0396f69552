package api

// News is one thing that a try has to say beside its log and its result. One field is set. The server gets a try's news in
// order, never after its result, and may get it twice.
type News struct {
	Check   *Check       `json:"check,omitempty"`
	Lineage *Lineage     `json:"lineage,omitempty"`
	Docs    []DatasetDoc `json:"docs,omitempty"`
	Model   *ModelRun    `json:"model,omitempty"`
}
