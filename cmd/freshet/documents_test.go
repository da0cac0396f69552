package main

import (
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/freshet-dev/freshet/internal/dag/reuse"
	"github.com/freshet-dev/freshet/internal/dagfiles"
)

func TestAFileInUTF16IsSentAsText(t *testing.T) {
	const text = "name: 売上\ntasks: [{name: t}]\n"
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		d := documents{byName: map[string]document{}}
		d.add(new(reuse.Listed).Folder(), dagfiles.File{Source: []byte(wide)})
		if err != nil || d.problems != nil || d.sources[0].Source != text {
			t.Errorf("sent %q, with %v and %v", d.sources[0].Source, d.problems, err)
		}
	}
}
