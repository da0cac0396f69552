package action

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/render"
	"github.com/freshet-dev/freshet/runner/action/httpaction"
	"github.com/freshet-dev/freshet/runner/action/network"
)

const excerptBytes = 2 << 10

func runHTTP(ctx context.Context, t *Try) error {
	spec := t.Work.Task.HTTP
	answer, err := sendHTTP(ctx, t, "http", spec)
	if err != nil {
		return err
	}
	passed, err := judgeAnswer(t, answer, spec.Check)
	if err == nil && !passed {
		return fmt.Errorf("%s: the check is false: %s", answer.Request, spec.Check)
	}
	return err
}

func probeHTTP(ctx context.Context, t *Try) (bool, error) {
	spec := t.Work.Task.Sensor.HTTP
	answer, err := sendHTTP(ctx, t, t.probeField("http"), spec)
	if err != nil {
		return false, err
	}
	if answer.Status == http.StatusNotFound {
		t.saw("%s: the server answered 404 Not Found", answer.Request)
		return false, nil
	}
	met, err := judgeAnswer(t, answer, spec.Check)
	if !met && err == nil {
		t.saw("%s: the response does not meet %s", answer.Request, spec.Check)
	}
	return met, err
}

// judgeAnswer fails on any status but 2xx, and keeps the body if the check is true.
func judgeAnswer(t *Try, a *httpaction.Answer, check string) (passed bool, err error) {
	defer func() {
		if !passed && len(a.Body) > 0 {
			// Masking comes first, since half a secret is not recognised.
			text := t.Secrets.String(string(a.Body))
			t.Logf("%s", text[:min(len(text), excerptBytes)])
		}
	}()
	if a.Status/100 != 2 {
		return false, fmt.Errorf("%s: the server answered %d %s", a.Request, a.Status, http.StatusText(a.Status))
	}
	if check != "" {
		if len(a.Body) > httpaction.MaxResponseBytes {
			return false, fmt.Errorf("%s: the response is over %d MiB, too large to check", a.Request, httpaction.MaxResponseBytes>>20)
		}
		passed, err := t.Render().Truth(check, map[string]any{"response": render.Response(a.Status, a.Header, a.Body)})
		if !passed || err != nil {
			return false, err
		}
	}
	// The request has had its effect, so a body that cannot be kept must not cause a retry.
	if len(a.Body) > api.MaxXComBytes || !utf8.Valid(a.Body) {
		t.skipXCom(fmt.Errorf("the body is over %d MiB or is not UTF-8", api.MaxXComBytes>>20))
	} else if err := t.Push(api.ReturnValue, string(a.Body)); err != nil {
		t.skipXCom(err)
	}
	return true, nil
}

func sendHTTP(ctx context.Context, t *Try, field string, spec *dag.HTTP) (*httpaction.Answer, error) {
	c := &api.Connection{}
	if spec.Connection != "" {
		var err error
		if c, err = t.connectionFor(field+".connection", spec.Connection); err != nil {
			return nil, err
		}
	}
	request, err := buildRequest(ctx, t, field, spec, c)
	if err != nil {
		return nil, err
	}
	client, release, err := httpaction.NewClient(connection.ExtraOf(c))
	if err != nil {
		return nil, network.WrapError(c, err)
	}
	defer release()
	answer, err := httpaction.Send(client, request)
	if err != nil {
		return nil, err
	}
	t.Logf("%s: %d %s, %d bytes", answer.Request, answer.Status, http.StatusText(answer.Status), len(answer.Body))
	return answer, nil
}

func buildRequest(ctx context.Context, t *Try, field string, spec *dag.HTTP, c *api.Connection) (*http.Request, error) {
	r := t.Render()
	target, err := r.URL(field+".url", spec.URL)
	if err != nil {
		return nil, err
	}
	address, err := httpaction.ResolveURL(c, target)
	if err != nil {
		return nil, network.WrapError(c, err)
	}
	method, err := r.Text(field+".method", spec.Method)
	if err != nil {
		return nil, err
	}
	var body []byte
	if len(spec.Body) > 0 {
		if body, err = r.JSON(field+".body", spec.Body); err != nil {
			return nil, err
		}
		method = cmp.Or(method, http.MethodPost)
	}
	var text string
	isText := json.Unmarshal(body, &text) == nil
	if isText {
		body = []byte(text)
	}
	request, err := http.NewRequestWithContext(ctx, strings.ToUpper(method), address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("%s.method: %w", field, err)
	}

	request.Header.Set("User-Agent", "freshet")
	if !isText && len(body) > 0 {
		request.Header.Set("Content-Type", "application/json")
	}
	httpaction.SetConnectionHeaders(request, c)
	for name, src := range spec.Headers {
		value, err := r.Header(field+".headers."+name, src)
		if err != nil {
			return nil, err
		}
		if connection.SensitiveName(name) {
			t.Secrets.Add(strings.TrimPrefix(value, "Bearer "))
		}
		request.Header.Set(name, value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return request, nil
}
