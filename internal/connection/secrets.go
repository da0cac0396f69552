package connection

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/sets"
)

// Airflow's sensitive names, without their underscores.
var sensitiveWords = []string{
	"accesskey", "apikey", "authheader", "authorization", "bearer", "connectionstring", "keyfiledict",
	"passphrase", "passwd", "password", "privatekey", "proxies", "proxy", "secret", "serviceaccount",
	"servicekey", "token", "webhookurl",
}

// SensitiveName reports whether the name of a variable, a header or a key of extra marks its value as a secret.
// Case and separators do not count, so X-Api-Key and apiKey both match.
func SensitiveName(name string) bool {
	name = strings.ToLower(name)
	// Without its separators, ds_nodash would hold this word.
	if strings.Contains(name, "dsn") {
		return true
	}
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, name)
	return slices.ContainsFunc(sensitiveWords, func(word string) bool { return strings.Contains(name, word) })
}

// Secrets lists what to mask for a connection: its password and each value under a sensitive name
// in extra, at any depth, also as they appear in a URI or an Authorization header.
func Secrets(c *api.Connection) []string {
	var plain []string
	if c.Password != "" {
		plain = append(plain, c.Password)
	}
	decoder := json.NewDecoder(bytes.NewReader(c.Extra))
	decoder.UseNumber()
	var extra any
	if decoder.Decode(&extra) == nil {
		plain = appendSecrets(plain, extra, false)
	}

	var all []string
	for _, secret := range plain {
		escaped := escape(secret)
		all = append(all, secret, escaped, strings.ReplaceAll(escaped, "%20", "+"))
	}
	if c.Password != "" {
		all = append(all, base64.StdEncoding.EncodeToString([]byte(c.Login+":"+c.Password)))
	}
	return sets.Distinct(all)
}

// SecretsInVariable lists what to mask for a variable that holds an object, which may have a password among its keys as extra may.
func SecretsInVariable(text string) []string {
	return Secrets(&api.Connection{Extra: json.RawMessage(text)})
}

func appendSecrets(secrets []string, value any, sensitive bool) []string {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			secrets = appendSecrets(secrets, inner, sensitive || SensitiveName(key))
		}
	case []any:
		for _, inner := range value {
			secrets = appendSecrets(secrets, inner, sensitive)
		}
	case json.Number:
		return appendSecrets(secrets, value.String(), sensitive)
	case string:
		if sensitive && value != "" {
			secrets = append(secrets, value)
			if token, found := strings.CutPrefix(value, "Bearer "); found && token != "" {
				secrets = append(secrets, token)
			}
		}
	}
	return secrets
}
