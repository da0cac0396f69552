package main

import (
	"os"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"
	"github.com/spf13/pflag"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
)

// logging is how a command that runs until it is stopped says what it does.
type logging struct {
	level  string
	asJSON bool
}

func (l *logging) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&l.level, "log-level", "info", "debug, info, warn or error")
	flags.BoolVar(&l.asJSON, "json", false, "print JSON, on a terminal too")
}

func (l *logging) forPeople() bool { return !l.asJSON && isatty.IsTerminal(os.Stderr.Fd()) }

func (l *logging) logger() (zerolog.Logger, error) {
	logger := zerolog.New(os.Stderr)
	least, err := zerolog.ParseLevel(l.level)
	if err != nil {
		return logger, cli.Usagef("--log-level must be debug, info, warn or error, not %q", l.level)
	}
	if l.forPeople() {
		logger = zerolog.New(zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.TimeOnly})
	}
	return logger.Level(least).With().Timestamp().Logger(), nil
}
