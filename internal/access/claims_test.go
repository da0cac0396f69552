package access

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// The claims have the shapes that each provider documents.
func TestWhatProvidersSayOfAPerson(t *testing.T) {
	const address = `"email": "Ann@example.com"`
	google := OIDC{Issuer: googleIssuer}
	for name, c := range map[string]struct {
		settings            OIDC
		inToken, inInfo     string
		address, groups     string
		unknown, asksNoInfo bool
	}{
		"Entra as it comes":                {inToken: address + `, "preferred_username": "ann@example.com", "groups": ["93e8f556"]`, inInfo: address, groups: "93e8f556"},
		"Entra with a verified domain":     {inToken: address + `, "xms_edov": true, "groups": []`, address: "ann@example.com", asksNoInfo: true},
		"Entra with an unverified domain":  {inToken: address + `, "xms_edov": false`, inInfo: address},
		"Entra with too many groups":       {inToken: `"_claim_names": {"groups": "src1"}`, unknown: true},
		"Entra with groups left out":       {inToken: `"hasgroups": true`, unknown: true},
		"Entra's app roles":                {settings: OIDC{GroupsClaim: "roles"}, inToken: `"roles": ["Data"], "_claim_names": {"groups": "src1"}`, groups: "Data"},
		"Entra's app roles, of which none": {settings: OIDC{GroupsClaim: "roles"}, inToken: `"hasgroups": true, "_claim_names": {"groups": "src1"}`},
		"Okta's thin token": {
			inToken: address, inInfo: address + `, "email_verified": true, "groups": ["IT", "Everyone", "IT"]`, address: "ann@example.com", groups: "Everyone,IT",
		},
		"Google Workspace":                 {settings: google, inToken: address + `, "email_verified": true, "hd": "example.com"`, address: "ann@example.com"},
		"Gmail":                            {settings: google, inToken: `"email": "ann@Gmail.com", "email_verified": true`, address: "ann@gmail.com"},
		"Google, under an outside address": {settings: google, inToken: address + `, "email_verified": true`},
		"Google's domain as a group":       {settings: OIDC{GroupsClaim: "hd"}, inToken: `"hd": "example.com"`, groups: "example.com"},
		"Keycloak, unverified":             {inToken: address + `, "email_verified": false, "groups": ["/data/eng"]`, groups: "/data/eng", asksNoInfo: true},
		"Keycloak's realm roles":           {settings: OIDC{GroupsClaim: "realm_access.roles"}, inToken: `"realm_access": {"roles": ["data"]}`, groups: "data"},

		"a claim that is named by a URL":      {settings: OIDC{GroupsClaim: "https://example.com/g"}, inToken: `"https://example.com/g": ["a"]`, groups: "a"},
		"a verdict as text":                   {inToken: address + `, "email_verified": "true"`, address: "ann@example.com"},
		"a refusal as text":                   {inToken: address + `, "email_verified": "false", "xms_edov": true`, inInfo: address + `, "email_verified": true`},
		"a verdict on another address":        {inToken: address, inInfo: `"email": "bo@example.com", "email_verified": true`, address: "bo@example.com"},
		"a verdict on no address":             {inToken: `"email_verified": true`, inInfo: address},
		"a letter that lowers to another":     {inToken: `"email": "\u212aim@example.com", "email_verified": true`},
		"groups that are not names":           {inToken: `"groups": [{"id": "a"}]`, unknown: true},
		"a group that could not be stored":    {inToken: `"groups": ["a\u0000", "b"]`, groups: "b"},
		"as many groups as are kept":          {inToken: `"groups": [` + strings.Repeat(`"a", `, maxGroups-1) + `"b"]`, groups: "a,b"},
		"more groups than are kept":           {inToken: `"groups": [` + strings.Repeat(`"a", `, maxGroups) + `"b"]`, unknown: true},
		"the token's groups, though it has 0": {inToken: `"groups": []`, inInfo: `"groups": ["a"]`},
	} {
		t.Run(name, func(t *testing.T) {
			read := func(text string) (found claims) {
				if err := json.Unmarshal([]byte("{"+text+"}"), &found); err != nil {
					t.Fatal(err)
				}
				return found
			}
			who := c.settings.identify(Account{}, read(c.inToken), read(c.inInfo))
			if who.address != c.address || strings.Join(who.groups, ",") != c.groups || (who.groupsUnknown != "") != c.unknown {
				t.Errorf("got %+v", who)
			}
			if c.settings.needsUserInfo(read(c.inToken)) == c.asksNoInfo {
				t.Errorf("it asks for the user info: %t", c.asksNoInfo)
			}
		})
	}
}

func TestANameWithoutAVerifiedAddressShowsThat(t *testing.T) {
	for label, start := range map[string]string{
		"Ann@example.com": "ann@example.com", "": "user", "a\nb": "user", "a\u202eb": "user", strings.Repeat("x", 300): "user",
	} {
		name := identity{Account: Account{"https://example.com", "1"}, label: label}.userName()
		if !regexp.MustCompile(fmt.Sprintf(`^%s#[0-9a-f]{16}$`, regexp.QuoteMeta(start))).MatchString(name) {
			t.Errorf("%q became %q", label, name)
		}
	}
}
