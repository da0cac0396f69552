package sqlaction

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/sqllex"
)

func TestSplitSQLFindsTheStatementsThatWereJoined(t *testing.T) {
	shared := []string{"a", "end", "begin", `';''%s'`, `";"`, "(1; 2)", "/* ; ' */ 1", "-- ; '\n1", "x::int"}
	own := map[sqllex.Dialect][]string{
		sqllex.Postgres: {`'\'`, `E'\';'`, "$$;'$$", "$a$ $$; $a$", "a$b$", "/* /* ; */ ; */ 1", "j ? 'k'"},
		sqllex.MySQL:    {`'\';'`, `"\";"`, "`;'`", "# ;'\n1", "1--1", "/*! ; */"},
		sqllex.SQLite:   {`'\'`, "[;']", "`;'`", "/* /* ; */ 1"},
	}
	random := rand.New(rand.NewPCG(3, 4))
	for _, dialect := range []sqllex.Dialect{sqllex.Postgres, sqllex.MySQL, sqllex.SQLite} {
		pieces := slices.Concat(shared, own[dialect])
		for range 1000 {
			var want, got []string
			for range 1 + random.IntN(4) {
				statement := "SELECT"
				for range random.IntN(5) {
					statement += " " + pieces[random.IntN(len(pieces))]
				}
				want = append(want, statement)
			}
			script := strings.Join(want, []string{";", " ;\n;", "; -- c\n"}[random.IntN(3)])
			statements, err := split(script, dialect, &parameterSet{})
			for _, statement := range statements {
				got = append(got, statement.text)
			}
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s: %q gave %q, %v", dialect, script, got, err)
			}
		}
	}
}

func TestSplitSQLRefuses(t *testing.T) {
	for _, tt := range []struct{ script, parameters, want string }{
		{"SELECT 1;\nSELECT 'a", "null", "line 2 of the query: a ' is never closed"},
		{"SELECT $q$ a", "null", "$q$ is never closed"},
		{"SELECT /* a", "null", "/* is never closed"},
		{"SELECT %s, %s", "[1]", "parameter 2, and there are 1"},
		{"SELECT $0", "[1]", "parameter 0"},
		{"SELECT %s, '%s'", "[1, 2]", "no placeholder takes parameter 2"},
		{"SELECT :b", `{"a": 1}`, "no value for :b"},
	} {
		parameters, err := parseParameters([]byte(tt.parameters))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := split(tt.script, sqllex.Postgres, parameters); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%q: %v, want %q", tt.script, err, tt.want)
		}
	}
}

func FuzzSplitSQL(f *testing.F) {
	f.Add("DELIMITER $$\nCREATE TRIGGER a BEGIN SELECT E'\\'', $a$;$a$, [x], :a, %(a)s, ?1 /* c */; END$$")
	f.Fuzz(func(t *testing.T, script string) {
		for _, dialect := range []sqllex.Dialect{sqllex.Postgres, sqllex.MySQL, sqllex.SQLite} {
			for _, raw := range []string{"null", "[1]", `{"a":1}`} {
				parameters, _ := parseParameters([]byte(raw))
				statements, _ := split(script, dialect, parameters)
				for _, s := range statements {
					if raw == "null" && !strings.Contains(script, s.text) {
						t.Fatalf("%s: %q is not a part of the script", dialect, s.text)
					}
				}
			}
		}
	})
}
