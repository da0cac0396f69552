package ui

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestNothingPrintedCanSteerTheTerminal(t *testing.T) {
	pieces := []string{"a", "\x1b[2J", "\x1b]0;x\a", "\r", "\n", "\x9b", "\u009b", "\u202e", "\u2028", "日本", "\x00", "\x7f", "\t"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		text := "x"
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		var out strings.Builder
		s := &Screen{out: &out, width: 80}
		s.Sayf("%s %s", text, Bad(text))
		Table(s, "A,B", []string{text}, func(text string) Row { return Row{text, fmt.Errorf("%s", text)} })
		s.Tree([]Branch{{1, Row{text}}})
		got := out.String()
		harmful := func(r rune) bool { return r != '\n' && (unicode.IsControl(r) || r == '\u202e' || r == '\u2028') }
		if strings.Count(got, "\n") != 4 || strings.ContainsFunc(got, harmful) || !utf8.ValidString(got) {
			t.Fatalf("%q was printed as %q", text, got)
		}
	}
}

func TestDataIsExactUnlessOnATerminal(t *testing.T) {
	const log = "\x1b[31mred\x1b[0m\x1b[2J\r\n"
	for width, want := range map[int]string{0: log, 80: "\x1b[31mred\x1b[0m\\x1b[2J\r\n"} {
		var out strings.Builder
		(&Screen{out: &out, width: width}).Data(log)
		if out.String() != want {
			t.Errorf("at width %d: %q", width, out.String())
		}
	}
}

func TestTableAlignsWideLettersAndDropsEmptyColumns(t *testing.T) {
	var out strings.Builder
	Table(&Screen{out: &out, width: 38}, "DAG,NOTE,ERROR", []Row{{"日本語", "", strings.Repeat("e", 40)}, {"a", "", "x"}}, func(r Row) Row { return r })
	if want := "DAG     ERROR\n日本語  " + strings.Repeat("e", 29) + "…\na       x\n"; out.String() != want {
		t.Errorf("got\n%s", out.String())
	}
}

func TestUnfoldShowsEachNodeOnceWhereItIsNearest(t *testing.T) {
	to := func(names ...string) (links []Link) {
		for _, name := range names {
			links = append(links, Link{name, Row{name}})
		}
		return links
	}
	var out strings.Builder
	NewScreen(&out).Tree(Unfold(to("a"), map[string][]Link{"a": to("b", "c"), "b": to("c"), "c": to("d", "a")}))
	if want := "a\n├─ b\n│  └─ c …\n└─ c\n   ├─ d\n   └─ a …\n"; out.String() != want {
		t.Errorf("got\n%s", out.String())
	}
}

func TestALongChainStaysLinear(t *testing.T) {
	var out strings.Builder
	chain := make([]Branch, 10_000)
	for i := range chain {
		chain[i] = Branch{i, Row{"x"}}
	}
	NewScreen(&out).Tree(chain)
	if out.Len() > 100*len(chain) || !strings.HasSuffix(out.String(), "(9999) x\n") {
		t.Errorf("%d bytes", out.Len())
	}
}
