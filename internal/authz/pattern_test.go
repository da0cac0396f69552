package authz

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
)

func word(random *rand.Rand, letters string) string {
	text := make([]byte, 1+random.IntN(5))
	for i := range text {
		text[i] = letters[random.IntN(len(letters))]
	}
	return string(text)
}

func TestMatchesAgreesWithARegularExpression(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		pattern, name := word(random, "ab*"), word(random, "ab")
		if want := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*") + "$").MatchString(name); Matches(pattern, name) != want {
			t.Fatalf("Matches(%q, %q) should be %t", pattern, name, want)
		}
	}
}

func TestACoveredGrantAllowsNothingNew(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 50_000 {
		owner := Principal{Grants: []api.Grant{{Role: "AUTHOR", Dags: word(random, "ab*")}}}
		grant, name := api.Grant{Role: "VIEWER", Dags: word(random, "ab*")}, word(random, "ab")
		if owner.Covers(grant) && Matches(grant.Dags, name) && !owner.Can(View, name) {
			t.Fatalf("%v covers %v, which allows %s", owner.Grants, grant, name)
		}
	}
}

func TestAPatternMayBeInAnyScript(t *testing.T) {
	if err := CheckPatterns([]string{"हिन्दी_*", "売上*"}); err != nil {
		t.Error(err)
	}
}
