// Package dashboard serves the web app, whose built files are part of the binary.
package dashboard

import (
	"bytes"
	"compress/gzip"
	"embed"
	"html"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
)

// The build stores each text file only as NAME.gz.
//
//go:embed all:dist
var built embed.FS

// policy lets the app load its own files and talk to its own server, and nothing else. Images may be data: the state marks are.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"worker-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

// contentTypes does not depend on the machine, as package mime does.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8",
	".txt": "text/plain; charset=utf-8", ".svg": "image/svg+xml", ".woff2": "font/woff2",
}

// Handler serves the app's files, and its page at every other path that could be one of its views. None needs a token.
// root is what browsers put before those paths, such as /freshet, or nothing. Requests come without it.
func Handler(root string) http.Handler {
	page := sync.OnceValue(func() []byte { return pageUnder(root) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, page) })
}

// pageUnder puts root before each path in the page. The other files name one another by relative paths.
func pageUnder(root string) []byte {
	page, _, _ := read("index.html")
	return bytes.ReplaceAll(unzip(page), []byte(`="/`), []byte(`="`+html.EscapeString(root)+"/"))
}

func unzip(content []byte) []byte {
	reader, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil
	}
	plain, _ := io.ReadAll(reader) // the build has made it
	return plain
}

func serve(w http.ResponseWriter, r *http.Request, page func() []byte) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	folder, _, _ := strings.Cut(name, "/")
	content, zipped, found := read(name)
	if name == "index.html" || !found && folder != "assets" && folder != "api" && folder != "auth" {
		name, content, zipped, found = "index.html", page(), false, true
	}
	header := w.Header()
	if !found {
		http.NotFound(w, r)
		return
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "this path is the dashboard's: the API is at /graphql", http.StatusMethodNotAllowed)
		return
	}

	header.Set("Content-Type", contentTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Vary", "Accept-Encoding")
	header.Set("Cache-Control", "no-cache")
	if folder == "assets" { // their names hold a hash of their content
		header.Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	if zipped && !acceptsGzip(r.Header.Get("Accept-Encoding")) {
		content, zipped = unzip(content), false
	}
	if zipped {
		header.Set("Content-Encoding", "gzip")
	}
	header.Set("Content-Length", strconv.Itoa(len(content)))
	_, _ = w.Write(content)
}

func read(name string) (content []byte, zipped, found bool) {
	if contentTypes[path.Ext(name)] == "" {
		return nil, false, false
	}
	if content, err := fs.ReadFile(built, "dist/"+name+".gz"); err == nil {
		return content, true, true
	}
	content, err := fs.ReadFile(built, "dist/"+name)
	return content, false, err == nil
}

func acceptsGzip(header string) bool {
	for offer := range strings.SplitSeq(header, ",") {
		if coding, weight, _ := strings.Cut(offer, ";"); strings.TrimSpace(coding) == "gzip" {
			quality, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(weight), "q="), 64)
			return err != nil || quality > 0
		}
	}
	return false
}
