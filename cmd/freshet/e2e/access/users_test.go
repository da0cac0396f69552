package access_test

import (
	"strings"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func clientWith(c servertest.Client, grants ...string) servertest.Client {
	c.T.Helper()
	holder, _ := c.IssueToken(grants...)
	return holder
}

// signInLinkFor sets a user's grants, and returns the token of a link for them.
func signInLinkFor(c servertest.Client, name string, grants ...string) string {
	c.T.Helper()
	c.Do(servertest.SetUserOp, servertest.Vars{"name": name, "grants": servertest.GrantsOf(grants...)}, nil)
	var data struct{ CreateSignInLink struct{ URL string } }
	c.Do(`mutation($name: String!) { createSignInLink(user: $name) { url } }`, servertest.Vars{"name": name}, &data)
	token, ok := strings.CutPrefix(data.CreateSignInLink.URL, c.Base+"/#token=")
	if !ok {
		c.T.Fatalf("the link is %s", data.CreateSignInLink.URL)
	}
	return token
}
