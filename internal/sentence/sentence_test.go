package sentence

import "testing"

func TestSentence(t *testing.T) {
	for _, tt := range []struct{ name, message, want string }{
		{"a run is called by its date", "run scheduled__2026-01-01T00:00:00+01:00 of a had not succeeded by 2026-01-02T09:23:38Z",
			"The <2025-12-31 23:00:00> run of a had not succeeded by <2026-01-02 09:23:38>"},
		{"so is a run that an update made", "run dataset__2026-12-29T00:00:00+00:00__156 of a failed", "The <2026-12-29 00:00:00> run of a failed"},
		{"a run keeps a name of its own", "run rerun of a failed", "Run rerun of a failed"},
		{"punctuation stays outside a time", "it is due at 2026-01-01T00:00:00Z, and is late", "It is due at <2026-01-01 00:00:00>, and is late"},
		{"names and URIs stay as they are", "orders has no file s3://a/2026-01-01T00:00:00Z", "orders has no file s3://a/2026-01-01T00:00:00Z"},
		{"an impossible time stays text", "task t failed at 2026-99-01T00:00:00Z", "Task t failed at 2026-99-01T00:00:00Z"},
		{"an empty message", "", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var got string
			for _, part := range Of(tt.message) {
				if part.Time != nil {
					part.Text = part.Time.UTC().Format("<2006-01-02 15:04:05>")
				}
				got += part.Text
			}
			if got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}
