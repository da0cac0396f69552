package cli

import (
	"os"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"
	"github.com/spf13/pflag"
)

// Logging is how a command that runs until it is stopped says what it does.
type Logging struct {
	Level  string
	AsJSON bool
}

func (l *Logging) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&l.Level, "log-level", "info", "debug, info, warn or error")
	flags.BoolVar(&l.AsJSON, "json", false, "print JSON, on a terminal too")
}

func (l *Logging) ForPeople() bool { return !l.AsJSON && isatty.IsTerminal(os.Stderr.Fd()) }

func (l *Logging) Logger() (zerolog.Logger, error) {
	logger := zerolog.New(os.Stderr)
	least, err := zerolog.ParseLevel(l.Level)
	if err != nil {
		return logger, Usagef("--log-level must be debug, info, warn or error, not %q", l.Level)
	}
	if l.ForPeople() {
		logger = zerolog.New(zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.TimeOnly})
	}
	return logger.Level(least).With().Timestamp().Logger(), nil
}
