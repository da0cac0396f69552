package sqllex

import "testing"

func TestNext(t *testing.T) {
	postgres, mysql, sqlite := Lexer{Dialect: Postgres}, Lexer{Dialect: MySQL}, Lexer{Dialect: SQLite}
	for _, tt := range []struct {
		name        string
		lexer       Lexer
		token, rest string
		kind        Kind
		unclosed    bool
	}{
		{"a doubled quote stays in the string", sqlite, `'a''b'`, " c", String, false},
		{"a backslash is plain in a PostgreSQL string", postgres, `'\'`, " '", String, false},
		{"a backslash escapes after E", postgres, `E'\''`, ";", String, false},
		{"MySQL's double quotes make a string", mysql, `"\""`, ";", String, false},
		{"SQLite's brackets cannot be escaped", sqlite, "[a]", "]", QuotedName, false},
		{"PostgreSQL's comments nest", postgres, "/* /* */ */", " 1", Comment, false},
		{"SQLite's comments do not nest", sqlite, "/* /* */", " */", Comment, false},
		{"a carriage return ends a PostgreSQL comment", postgres, "-- a", "\rb", Comment, false},
		{"MySQL needs a space after two dashes", mysql, "-", "-1", Symbol, false},
		{"a value is not that space", mysql, "-", "-" + Hole, Symbol, false},
		{"a dollar quote ends at its own tag", postgres, "$a$ $$ $a$", ";", DollarQuoted, false},
		{"a placeholder is not a tag", postgres, "$", "1$", Symbol, false},
		{"a word holds dollars and values", postgres, "a$b" + Hole, ".c", Word, false},
		{"a delimiter may follow a word", Lexer{Dialect: MySQL, DollarEndsWord: true}, "END", "$$", Word, false},
		{"an unclosed string takes the rest", mysql, `'a\`, "", String, true},
		{"an unclosed comment takes the rest", sqlite, "/*/", "", Comment, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if got := tt.lexer.Next(tt.token + tt.rest); got.Text != tt.token || got.Kind != tt.kind || got.Unclosed != tt.unclosed {
				t.Errorf("got %+v, want %q of kind %d", got, tt.token, tt.kind)
			}
		})
	}
}
