package quote_test

import "testing"

func TestURL(t *testing.T) {
	for _, tt := range [][3]string{
		{"https://h/a/§/b", "x/y?z #é%", "https://h/a/x%2Fy%3Fz%20%23%C3%A9%25/b"},
		{"https://h/?q=§&r=1#§", "a&b=c+d", "https://h/?q=a%26b%3Dc%2Bd&r=1#a%26b%3Dc%2Bd"},
		{"§", "https://h:1/a b?c=%20&d", "https://h:1/a%20b?c=%20&d"},
		{"§/x/{{ 'a/b' }}", "http://h:1/v1", "http://h:1/v1/x/a%2Fb"},
		{"§&b={{ 'a=b' }}", "http://h?a=1", "http://h?a=1&b=a%3Db"},
		{"{{ 'http://h' }}§", "/a/b", "http://h/a/b"},
		{"{{ 'http' }}://§:{{ 80 }}/", "db.internal", "http://db.internal:80/"},
		{"http://§/", "127.0.0.1:80", "http://127.0.0.1:80/"},
		{"http://me:§@h/", "p@/s", "http://me:p%40%2Fs@h/"},
		{"/a/{{ params.v | urlencode }}?{{ {'k': params.v} | urlencode }}", "b/c d", "/a/b/c%20d?k=b%2Fc+d"},
		{"/a{{ params.v | raw }}", "/b?c=d", "/a/b?c=d"},
		{"/go?to=http://§", "a/b", "/go?to=http://a%2Fb"},
		{"https://§.example.com/", "other.test/", "!host"},
		{"https://example.com§", ".other.test", "!host"},
		{"https://example.com§", "@other.test", "!host"},
		{"https://h/a/§/b", "..", "!climb"},
	} {
		got, err := output(t, tt[0], tt[1]).URL()
		compare(t, tt, got, err, tt[2])
	}
}

func TestHeader(t *testing.T) {
	for value, want := range map[string]string{"a b\té": "Bearer a b\té", "a\r\nX: y": "!line break", "a\x00": "!control"} {
		got, err := output(t, "Bearer §", value).Header()
		compare(t, value, got, err, want)
	}
}
