package openlineage

import (
	"fmt"
	"testing"
)

func TestAssertionsAreReadAsEachToolSendsThem(t *testing.T) {
	t.Parallel()
	const dbt = `{"dataQualityAssertions": {"assertions": [
		{"assertion": "unique", "name": "unique_t_id", "column": "id", "success": false, "severity": "error", "actual": "3", "expected": "0"},
		{"assertion": "not_null", "column": "id", "success": false, "severity": "WARN", "actual": 2}]}}`
	const fromDbt = "[unique_t_id FAILED id (found 3, expected 0) not_null(id) WARNED id (found 2)]"
	for _, tt := range []struct{ name, facets, want string }{
		{"dbt-ol sends them twice", `"inputFacets": ` + dbt + `, "facets": ` + dbt, fromDbt},
		{"with structured logs they are only a facet of the dataset", `"facets": ` + dbt, fromDbt},
		{"Great Expectations has its own facet, and may repeat a kind", `"inputFacets": {"greatExpectations_assertions": {"assertions": [
			{"expectationType": "expect_between", "column": "n", "success": true}, {"expectationType": "expect_between", "column": "n", "success": false},
			{"expectationType": "expect_rows", "column": null, "success": true}]}}`, "[expect_between(n) FAILED n () expect_rows PASSED  ()]"},
		{"one with no name or no outcome is left out", `"inputFacets": {"dataQualityAssertions": {"assertions": [{"success": true}, {"assertion": "a"}, 7]}}`, "[]"},
		{"a facet of another shape has no effect", `"inputFacets": {"dataQualityAssertions": {"assertions": "all fine"}}`, "[]"},
	} {
		e, err := Parse([]byte(`{"eventTime": "2024-01-01T00:00:00Z", "job": {"namespace": "n", "name": "j"}, "inputs": [{"namespace": "s3://b", "name": "t", ` + tt.facets + `}]}`))
		if err != nil {
			t.Fatalf("%s: %v", tt.name, err)
		}
		var found []string
		for _, c := range e.Checks() {
			found = append(found, fmt.Sprintf("%s %s %s (%s)", c.Name, c.State, c.Column, c.Message))
		}
		if got := fmt.Sprint(found); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}
