package cli

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/freshet-dev/freshet/cmd/freshet/discover"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/api"
)

// AddServerFlags adds the flags that Connect reads.
func AddServerFlags(cmd *cobra.Command) {
	cmd.Flags().String("server", "", "the server's URL (default: yours on this machine)")
	cmd.Flags().String("token", "", "an API token (default: the admin's, for your server on this machine)")
	cmd.Flags().String("data", "", "the data folder of the server on this machine, if you run several")
	_ = cmd.MarkFlagDirname("data") // it fails only for an unknown flag
}

// Connect sets s.API from the flags and the environment.
func (s *Session) Connect() (err error) {
	s.API, err = connect(s.Cmd.Flags())
	if err == nil && !s.JSON {
		s.API.OnBreak = func(err error) { s.Stderr.Sayf("%s; waiting for it to come back", err) }
	}
	return err
}

// Typed reports whether a flag is on the command line, and not only in the environment.
func Typed(flag *pflag.Flag) bool { return flag.Changed && flag.Annotations[fromEnvironment] == nil }

// connect chooses the server and the token. A token that was not typed goes only to the server that it came with.
func connect(flags *pflag.FlagSet) (*client.Client, error) {
	serverFlag, tokenFlag, dataFlag := flags.Lookup("server"), flags.Lookup("token"), flags.Lookup("data")
	url, token, data := serverFlag.Value.String(), tokenFlag.Value.String(), dataFlag.Value.String()
	if Typed(dataFlag) && !Typed(serverFlag) {
		url = ""
	}
	if paired := os.Getenv(EnvName("server")); paired != "" && !Typed(tokenFlag) && strings.TrimRight(paired, "/") != strings.TrimRight(url, "/") {
		token = ""
	}
	if url != "" && token != "" {
		return client.New(url, token), nil
	}

	found, err := discover.At(url, data), error(nil)
	if url == "" {
		found, err = discover.Find(data)
	}
	switch {
	case err != nil:
		return nil, api.Errorf(api.Unavailable, "%w", err)
	case found == nil:
		return nil, api.Errorf(api.Unauthenticated, "give the token for that server, with --token")
	case token == "":
		token = found.Token(os.Getenv(EnvName("admin-token")))
		if token == "" {
			return nil, api.Errorf(api.Unauthenticated, "the server at %s was given its admin token, and does not keep it: give --token or FRESHET_TOKEN", found.URL)
		}
	}
	c := client.New(found.URL, token)
	// A command that follows events outlives its server, whose port anything may then take.
	c.HTTP.Transport = &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if now := discover.At(found.URL, found.Data); now == nil || now.TokenHash != found.TokenHash {
			return nil, errors.New("it has stopped")
		}
		return (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, network, address)
	}}
	return c, nil
}
