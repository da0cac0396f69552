package servertest

import (
	"fmt"
	"strings"
)

// GrantsOf reads grants such as "VIEWER sales_*".
func GrantsOf(texts ...string) []Vars {
	grants := []Vars{}
	for _, text := range texts {
		role, dags, _ := strings.Cut(text, " ")
		grants = append(grants, Vars{"role": role, "dags": dags})
	}
	return grants
}

// Operations on tokens and users.
const (
	CreateTokenOp = `mutation($grants: [GrantInput!], $until: Time) { createToken(name: "ci", grants: $grants, expiresAt: $until) { secret token { id } } }`
	RevokeTokenOp = `mutation($id: ID!) { revokeToken(id: $id) { revokedAt } }`
	SetUserOp     = `mutation($name: String!, $grants: [GrantInput!], $disabled: Boolean) { setUser(name: $name, grants: $grants, disabled: $disabled) { name } }`
)

// MadeToken is the answer to CreateTokenOp.
type MadeToken struct {
	CreateToken struct {
		Secret string
		Token  struct{ ID string }
	}
}

// IssueToken returns a client with a new token, and the token's ID.
func (c Client) IssueToken(grants ...string) (Client, string) {
	c.T.Helper()
	var made MadeToken
	c.Do(CreateTokenOp, Vars{"grants": GrantsOf(grants...)}, &made)
	return c.As(made.CreateToken.Secret), made.CreateToken.Token.ID
}

// AsRole returns a client with a new token that has one grant.
func (s *Server) AsRole(role, dags string) Client {
	s.T.Helper()
	var data struct{ CreateToken struct{ Secret string } }
	s.Do(fmt.Sprintf(`mutation { createToken(name: %q, grants: [{role: %s, dags: %q}]) { secret } }`, strings.ToLower(role), role, dags), nil, &data)
	return s.As(data.CreateToken.Secret)
}
