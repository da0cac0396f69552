package airflowimport

import (
	"slices"
	"testing"
)

func TestParamsKeepTheOrderWritten(t *testing.T) {
	d, err := newDraft(exportedDag{Document: []byte(`{"name": "d", "params": {"z": 1, "bad": {"type": "string", "default": 1}, "a": 2}, "tasks": [{"name": "t"}]}`)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	definition, err := d.compile()
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, param := range definition.Graph.ParamsAsWritten() {
		names = append(names, param.Name)
	}
	if !slices.Equal(names, []string{"z", "a"}) {
		t.Errorf("got %v, want z and then a", names)
	}
}
