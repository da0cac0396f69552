package dataseturi

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestNormalizeURI(t *testing.T) {
	for text, want := range map[string]string{
		"af://0": "af://0", " Orders/ ": "Orders/", "S3://Bucket/Key//": "s3://Bucket/Key", "s3://b/": "s3://b", "s3://b/a b/é%20": "s3://b/a b/é%20",
		"file:///tmp/a/": "file:///tmp/a", "file:///": "file:///", "bigquery://P.Set.Table": "bigquery://P.Set.Table",
		"postgres://me:p@ss@DB:5432/A/b": "postgres://db:5432/A/b", "https://h/p/?b=2&a=1": "https://h/p?a=1&b=2",
		"abfss://box:secret@acct/p": "abfss://box@acct/p", "X-mine://A/": "x-mine://A/", "x-mine://me:secret@A/": "x-mine://A/",
		"bigquery://p.s.t@123": "bigquery://p.s.t@123", "bigquery://p/s/t@-60000": "bigquery://p.s.t@-60000", "bigquery://me:pw@p/s/t": "bigquery://p.s.t",
		"": "", "a\nb": "", strings.Repeat("a", maxURIBytes+1): "",
	} {
		if got, err := Normalize(text); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q, %v, want %q", text, got, err, want)
		}
	}
}

func TestNormalizeURIIsStable(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(3, 4)), []string{"/", "/", "?", "&", "@", ":", " ", "\u00a0", "A", "b", "://"}
	for range 20_000 {
		text := []string{"HTTP://", "abfs://", "s3://", "x-a://", ""}[random.IntN(5)]
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		once, _ := Normalize(text)
		if twice, _ := Normalize(once); twice != once {
			t.Fatalf("%q gave %q and then %q", text, once, twice)
		}
	}
}
