package server

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var plainPath = regexp.MustCompile(`^(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*$`)

// ownPaths cannot be a sub-path, since a request for one could not be told from a request under it.
var ownPaths = []string{"/api", "/api/v1", "/api/v2", "/assets", "/auth", "/graphql", "/health", "/healthz", "/metrics", "/readyz"}

// subPath returns the path of the public URL, such as /freshet. It is empty for a server that has its host to itself.
func subPath(publicURL string) (string, error) {
	public, err := url.Parse(strings.TrimRight(publicURL, "/"))
	if err != nil || !plainPath.MatchString(public.EscapedPath()) || strings.ContainsAny(publicURL, "?#") {
		return "", fmt.Errorf("--public-url must be a URL such as https://example.com/freshet, whose path has only letters, digits and - _ . ~, not %q", publicURL)
	}
	if slices.Contains(ownPaths, public.Path) {
		return "", fmt.Errorf("--public-url cannot end in %s, which is one of the server's own paths: choose another, such as /freshet", public.Path)
	}
	return public.Path, nil
}

// underPath serves next both under a path and without it. A proxy may pass the path on or strip it, and runners and probes may come directly.
func underPath(path string, next http.Handler) http.Handler {
	if path == "" {
		return next
	}
	stripped := http.StripPrefix(path, next)
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if strings.HasPrefix(request.URL.Path, path+"/") {
			stripped.ServeHTTP(w, request)
		} else {
			next.ServeHTTP(w, request)
		}
	})
}
