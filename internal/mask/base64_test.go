package mask

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"testing"
)

func wrap(text string, width int, separator string) string {
	var lines []string
	for line := range slices.Chunk([]byte(text), width) {
		lines = append(lines, string(line))
	}
	return strings.Join(lines, separator)
}

func TestBase64OfASecretAloneIsHiddenHoweverItIsWritten(t *testing.T) {
	for _, secret := range []string{"abc", "hunt", "~~~?>", "hunter-22", " padded ", strings.Repeat("long?>~secret", 12)} {
		var set Set
		set.Add(secret)
		var texts []string
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawStdEncoding, base64.URLEncoding, base64.RawURLEncoding} {
			for _, ending := range []string{"", "\n", "\r\n"} {
				text := encoding.EncodeToString([]byte(secret + ending))
				texts = append(texts, text, wrap(text, 76, "\n"), wrap(text, 64, "\r\n"), wrap(text, 60, `\n`), wrap(text, 7, "\n    "))
			}
		}
		texts = append(texts, url.QueryEscape(base64.StdEncoding.EncodeToString([]byte(secret))))
		for _, text := range texts {
			const want = "< *** >\n"
			line := "< " + text + " >\n"
			if got := set.String(line); got != want {
				t.Errorf("String(%q) = %q", line, got)
			}
			var got strings.Builder
			w := set.Writer(&got)
			for i := range len(line) {
				_, _ = w.Write([]byte{line[i]})
			}
			if got.String() != want {
				t.Errorf("written byte by byte, %q gives %q", line, &got)
			}
		}
	}
}

func TestBase64OfALongerTextHidesItsSecret(t *testing.T) {
	var set Set
	set.Add("hunter-22")
	for text, want := range map[string]string{
		"me:hunter-22@":  "bWU6***QA==",
		"you:hunter-22":  "eW91Om***g==",
		"them:hunter-22": "dGhlbTp***I=",
		"me:hunter-33":   "bWU6aHVudGVyLTMz",
	} {
		if got := set.String(base64.StdEncoding.EncodeToString([]byte(text))); got != want {
			t.Errorf("the base64 of %q shows as %q, want %q", text, got, want)
		}
	}
}
