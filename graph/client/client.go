// Package client calls a Freshet server's GraphQL API.
//
// Each function that takes a graphql.Client is one query or mutation of the operations folder, and takes a [Client].
// [Client.Events] and [Client.Log] follow subscriptions, and resume them when the connection breaks.
// [Client.Do] and [Subscribe] send operations of your own.
package client

//go:generate go tool genqlient

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/Khan/genqlient/graphql"
)

// Client talks to one server with one token. It is safe for concurrent use.
type Client struct {
	// HTTP may be replaced before the first call. It should have no Timeout, which would cut subscriptions short.
	HTTP *http.Client
	// OnBreak, if set, is told when a subscription loses its server, before it is resumed.
	OnBreak func(error)

	server, token string
}

// New returns a client of the server at a URL such as http://127.0.0.1:8080. It makes no request.
func New(server, token string) *Client {
	return &Client{
		server: strings.TrimSuffix(strings.TrimRight(server, "/"), "/graphql"), token: token,
		// A redirect would turn a POST into a GET, or take the token elsewhere.
		HTTP: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
}

// URL returns the server's address.
func (c *Client) URL() string { return c.server }

// Do sends a query or a mutation, and decodes its data into result.
func (c *Client) Do(ctx context.Context, query string, variables, result any) error {
	return c.MakeRequest(ctx, &graphql.Request{Query: query, Variables: variables}, &graphql.Response{Data: result})
}

// MakeRequest makes Client a graphql.Client, for the generated functions. Its error is an [*Error], or that of ctx.
func (c *Client) MakeRequest(ctx context.Context, request *graphql.Request, response *graphql.Response) error {
	answer, err := c.post(ctx, request, "application/json")
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	return c.read(ctx, answer, response.Data)
}

func (c *Client) post(ctx context.Context, request *graphql.Request, accept string) (*http.Response, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // which would make a JSON value up to six times as long
	if err := encoder.Encode(request); err != nil {
		return nil, &Error{code: CodeBadInput, Message: "encode the request: " + err.Error(), cause: err}
	}
	isLarge := body.Len() > largeRequest
	if isLarge {
		body = zipped(body.Bytes())
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.server+"/graphql", &body)
	if err != nil || post.URL.Host == "" || post.URL.Scheme != "http" && post.URL.Scheme != "https" {
		return nil, &Error{code: CodeBadInput, Message: "the server's address must be a URL such as http://127.0.0.1:8080"}
	}
	if strings.ContainsFunc(c.token, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return nil, &Error{code: CodeUnauthenticated, Message: "the token holds a line break or another control character"}
	}
	post.Header.Set("Content-Type", "application/json")
	post.Header.Set("Accept", accept)
	post.Header.Set("Authorization", "Bearer "+c.token)
	if isLarge {
		post.Header.Set("Content-Encoding", "gzip")
	}
	answer, err := c.HTTP.Do(post)
	if err != nil {
		return nil, c.away(ctx, err)
	}
	return answer, nil
}

// largeRequest is the size past which a request is sent in gzip. By default nginx refuses one of over 1 MiB.
const largeRequest = 1 << 20

func zipped(text []byte) (out bytes.Buffer) {
	zipper, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = zipper.Write(text) // a buffer takes all
	_ = zipper.Close()
	return out
}

// envelope is a GraphQL response.
type envelope struct {
	Data   any
	Errors []struct {
		Message    string
		Extensions struct {
			Code     string
			Problems []Problem
		}
	}
}

func (e *envelope) err() error {
	if len(e.Errors) == 0 {
		return nil
	}
	first := e.Errors[0] // one with no code is a gateway's
	return &Error{code: cmp.Or(first.Extensions.Code, CodeUnavailable), Message: first.Message, Problems: first.Extensions.Problems}
}

func (c *Client) read(ctx context.Context, answer *http.Response, data any) error {
	if strings.Contains(answer.Header.Get("Content-Type"), "json") {
		body := envelope{Data: data}
		err := json.NewDecoder(answer.Body).Decode(&body)
		switch {
		case len(body.Errors) > 0:
			return body.err()
		case answer.StatusCode == http.StatusOK && err != nil:
			return c.away(ctx, err)
		case answer.StatusCode == http.StatusOK:
			return nil
		}
	}
	// It came from a proxy, or from something else than Freshet.
	if answer.StatusCode == http.StatusRequestEntityTooLarge {
		return &Error{code: CodeLimitExceeded, Message: fmt.Sprintf(
			"a proxy before Freshet refused a request of %d KiB as too large: raise its limit, which in nginx is client_max_body_size", answer.Request.ContentLength>>10)}
	}
	return c.away(ctx, fmt.Errorf("it answered %s, and not in GraphQL", answer.Status))
}

func (c *Client) away(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapped, ok := errors.AsType[*url.Error](cause); ok {
		cause = wrapped.Err
	}
	address, _ := url.Parse(c.server) // post has checked it
	return &Error{code: CodeUnavailable, Message: fmt.Sprintf("cannot reach Freshet at %s: %v", address.Redacted(), cause), cause: cause}
}
