package dag

import "testing"

func TestADatasetsDocumentIsOneOfOurs(t *testing.T) {
	for source, want := range map[string]bool{
		"{dataset: s3://lake/orders, owner: sales}": true,
		"{dataset: orders, project: shop}":          false,
		"{dataset: {id: orders}, owner: sales}":     false,
	} {
		if got := Resembles([]byte(source)); got != want {
			t.Errorf("Resembles(%s) = %v", source, got)
		}
	}
}
