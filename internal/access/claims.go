package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/settings"
)

// DefaultGroupsClaim is where most providers list a person's groups.
const DefaultGroupsClaim = "groups"

const (
	googleIssuer = "https://accounts.google.com"
	maxGroups    = 1000
)

// claims is an ID token's payload, or the user info.
type claims map[string]any

func (c claims) text(name string) string {
	text, _ := c[name].(string)
	return text
}

// find returns the claim of a name, which may be a URL with dots in it, or else follows the name as a path such as realm_access.roles.
func (c claims) find(name string) any {
	if value, ok := c[name]; ok {
		return value
	}
	first, rest, _ := strings.Cut(name, ".")
	if inner, ok := c[first].(map[string]any); ok {
		return claims(inner).find(rest)
	}
	return nil
}

// verdict returns what the provider says about whether the address is verified, or nil if it says nothing.
// Microsoft Entra ID has a claim of its own for that.
func (c claims) verdict() any {
	if c.text("email") == "" {
		return nil
	}
	if standard := c["email_verified"]; standard != nil {
		return standard
	}
	return c["xms_edov"]
}

// identity is what a provider says of a person. Only the account says who they are.
type identity struct {
	Account
	address string // one that the provider vouches for, as a user's name; empty if there is none
	label   string // what they are called. They may have chosen it, so it must never select a user.

	groups        []string // sorted
	groupsUnknown string   // why the provider's answer does not tell their groups; empty if it does
}

func (o OIDC) groupsClaim() string { return cmp.Or(o.GroupsClaim, DefaultGroupsClaim) }

// needsUserInfo reports whether an ID token lacks something. In this flow the standard puts all but the subject in the user info, as Okta does.
func (o OIDC) needsUserInfo(inToken claims) bool {
	return inToken.verdict() == nil || inToken.find(o.groupsClaim()) == nil
}

// identify reads an ID token's claims, and for what they lack the user info, which may be nil.
func (o OIDC) identify(account Account, inToken, inInfo claims) identity {
	who := identity{Account: account}
	who.label = cmp.Or(inToken.text("email"), inInfo.text("email"), inToken.text("preferred_username"), inInfo.text("preferred_username"))

	vouching := inToken // an address and the verdict on it must come from the same place
	if vouching.verdict() == nil {
		vouching = inInfo
	}
	who.address = o.verifiedAddress(vouching)

	for _, source := range []claims{inToken, inInfo} {
		if listed := source.find(o.groupsClaim()); listed != nil {
			who.groups, who.groupsUnknown = readGroups(listed)
			return who
		}
	}
	// Entra ID replaces a list of over 200 groups with the address of another service.
	if inToken.find("_claim_names."+o.groupsClaim()) != nil || inToken["hasgroups"] == true && o.groupsClaim() == DefaultGroupsClaim {
		who.groupsUnknown = "the provider left the groups out, as there are too many"
	}
	return who
}

func (o OIDC) verifiedAddress(c claims) string {
	address := c.text("email")
	verified := c.verdict() == true || c.verdict() == "true" // some providers send it as text
	// Lowering the case of other letters could turn a stranger's address into a user's, as the Kelvin sign becomes k.
	foreign := strings.ContainsFunc(address, func(r rune) bool { return r > unicode.MaxASCII && unicode.ToLower(r) != r })
	// Anyone can open a Google account under an address at work. It stays verified after they have left, but has no hosted domain.
	outside := o.Issuer == googleIssuer && c.text("hd") == "" && !slices.Contains([]string{"gmail.com", "googlemail.com"}, domainOf(address))
	if !verified || foreign || outside || !strings.Contains(address, "@") || settings.CheckName("user", address) != nil {
		return ""
	}
	return UserName(address)
}

func domainOf(address string) string { return UserName(address[strings.LastIndex(address, "@")+1:]) }

// readGroups takes a list of names, or one name alone. It leaves out those that no group here could have.
func readGroups(listed any) (groups []string, unknown string) {
	items, isList := listed.([]any)
	if !isList {
		items = []any{listed}
	}
	if len(items) > maxGroups {
		return nil, fmt.Sprintf("the provider named over %d groups", maxGroups)
	}
	for _, item := range items {
		name, isText := item.(string)
		if !isText {
			return nil, "the provider's claim of groups is not a list of names"
		}
		if settings.CheckName("group", name) == nil {
			groups = append(groups, name)
		}
	}
	return sets.Distinct(groups), ""
}
