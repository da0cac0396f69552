package syntax

import (
	"reflect"
	"strings"
	"testing"
)

func FuzzDependency(f *testing.F) {
	for _, seed := range []string{"a >> [b, c] << d", `a>>Label("x")>>b`, "[a,] << Label('", "[] >> a", "a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		steps, err := ParseDependency(text)
		if err != nil {
			return
		}
		var again string
		for i, s := range steps {
			arrow, mark := ">>", `"`
			if s.Backward {
				arrow = "<<"
			}
			if strings.Contains(s.Label, mark) {
				mark = "'"
			}
			if i > 0 {
				again += arrow + "Label(" + mark + s.Label + mark + ")" + arrow
			}
			again += "[" + strings.Join(s.Names, ",") + "]"
		}
		if reread, err := ParseDependency(again); err != nil || !reflect.DeepEqual(reread, steps) {
			t.Fatalf("%q gave %v, but %q gave %v, %v", text, steps, again, reread, err)
		}
	})
}
