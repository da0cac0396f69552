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
		"postgres://me:p@ss@DB:5432/A/b": "postgres://db:5432/a/b", "https://h/p/?b=2&a=1": "https://h/p?a=1&b=2",
		"abfss://box:secret@acct/p": "abfss://box@acct/p", "X-mine://A/": "x-mine://A/", "x-mine://me:secret@A/": "x-mine://A/",
		"bigquery://p.s.t@123": "bigquery://p.s.t@123", "bigquery://p/s/t@-60000": "bigquery://p.s.t@-60000", "bigquery://me:pw@p/s/t": "bigquery://p.s.t",
		`snowflake://Acme/"SHOP"."RAW"."ORDERS"`: "snowflake://acme/shop.raw.orders", "snowflake://acme/SHOP/RAW/ORDERS": "snowflake://acme/shop.raw.orders",
		"snowflake://SHOP.RAW.T": "snowflake://shop.raw.t", "mssql://db/[Shop].[dbo].[T]": "mssql://db:1433/shop.dbo.t", "oracle://DB/A.B.C": "oracle://db:1521/a.b.c",
		"postgresql://db/Shop.public.T": "postgres://db:5432/shop.public.t", "postgres://[::1]/A.b.c": "postgres://[::1]:5432/a.b.c",
		"redshift://c.eu:5440/A.B.C": "redshift://c.eu:5440/a.b.c", "trino://db/A.B.C": "trino://db:8080/a.b.c", "hive://m:10000/`D`.`T`": "hive://m/d.t",
		"databricks://w/Main/Sales/T": "databricks://w/main.sales.t", "databricks://w/Volumes/Main/Sales/V/A.csv": "databricks://w/Volumes/Main/Sales/V/A.csv",
		"duckdb:///Data/Shop.duckdb/Shop.Main.T": "duckdb:///Data/Shop.duckdb/shop.main.t", "sqlite:///Data/Shop.db": "sqlite:///Data/Shop.db",
		"sqlite:///Data/W.db/Orders": "sqlite:///Data/W.db/orders", "mysql://DB/Shop.T": "mysql://db:3306/Shop.T", "mariadb://db/Shop.T": "mysql://db:3306/Shop.T",
		"https://h:443/P": "https://h/P", "http://h:443/P": "http://h:443/P", "kafka://B/Topic": "kafka://b:9092/Topic", "postgres://orders": "postgres://orders",
		"arn:aws:glue:eu-west-1:1:table/d/t": "arn:aws:glue:eu-west-1:1/table/d/t", "arn:aws:s3:::table/d/t": "arn:aws:s3:::table/d/t",
		"": "", "a\nb": "", strings.Repeat("a", maxURIBytes+1): "",
	} {
		if got, err := Normalize(text); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q, %v, want %q", text, got, err, want)
		}
	}
}

func TestNormalizeURIIsStable(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(3, 4)), []string{"/", "/", "?", "&", "@", ":", " ", "\u00a0", "A", "b", "://", `"`, "[", "]", ":443", ".db"}
	for range 100_000 {
		text := []string{"HTTP://", "abfs://", "s3://", "x-a://", "", "https://", "postgresql://", "snowflake://", "sqlite://", "bigquery://"}[random.IntN(10)]
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		once, _ := Normalize(text)
		if twice, _ := Normalize(once); twice != once {
			t.Fatalf("%q gave %q and then %q", text, once, twice)
		}
	}
}
