package authz

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"github.com/freshet-dev/freshet/internal/api"
)

// TrySigner makes and checks the tokens of running tasks. They are not stored: a token is good while its try is live.
type TrySigner []byte

// Sign returns the token of a try.
func (key TrySigner) Sign(try api.TryRef) string {
	subject := fmt.Sprintf("try_%d_%d_", try.InstanceID, try.TryNumber)
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(subject))
	return subject + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// Verify returns the try that a token was made for.
func (key TrySigner) Verify(token string) (try api.TryRef, ok bool) {
	_, err := fmt.Sscanf(token, "try_%d_%d_", &try.InstanceID, &try.TryNumber)
	return try, err == nil && hmac.Equal([]byte(token), []byte(key.Sign(try)))
}
