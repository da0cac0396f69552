package dag

import (
	"fmt"
	"strings"
	"testing"
)

func TestADatasetsDocumentStandsBesideDags(t *testing.T) {
	t.Parallel()
	found, err := ParseSource([]byte(`
dataset: postgres://db/Shop/public/orders
x-anchors: 1
aliases: [s3://lake/orders/, "postgres://db:5432/shop.public.orders"]
columns: [id, {name: email, type: text, tags: pii}]
freshness: {by: "10:00", timezone: Europe/Lisbon, max_age: 2d}
---
{name: d, tasks: [{name: t}]}`))
	if err != nil || len(found.Dags) != 1 || len(found.Datasets) != 1 {
		t.Fatalf("got %+v, %v", found, err)
	}
	stored, err := LoadDeclaration(found.Datasets[0].Canonical)
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range []*Declaration{found.Datasets[0], stored} {
		got := fmt.Sprintln(d.URI, d.Aliases, d.Columns, d.Freshness[0].By.Location, d.Freshness[1].MaxAge)
		if want := "postgres://db:5432/shop.public.orders [s3://lake/orders] [{id   []} {email text  [pii]}] Europe/Lisbon 48h0m0s\n"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestADatasetsDocumentIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`{dataset: ""}`:                                                        "cannot be empty",
		`{dataset: a, onwer: me}`:                                              "owner",
		`{dataset: a, freshness: {}}`:                                          "by or max_age is required",
		`{dataset: a, freshness: 1h}`:                                          "expected a mapping",
		`{dataset: a, freshness: {by: noonish}}`:                               "a time of day",
		`{dataset: a, freshness: {by: "10:00", timezone: Mars}}`:               "Mars",
		`{dataset: "snowflake://a/d.s.t", columns: [id, ID]}`:                  "listed twice",
		`{dataset: a, owner: ` + strings.Repeat("x", 501) + `}`:                "at most 500 bytes",
		`[{dataset: "snowflake://a/D.S.T"}, {dataset: "snowflake://a/d.s.t"}]`: "describes this dataset too",
	} {
		if _, err := ParseSource([]byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s gave %v, want %q", source, err, want)
		}
	}
}
