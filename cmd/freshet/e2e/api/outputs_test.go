package api_test

import (
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestARequestReadsOnlySoManyXComs(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`{name: d, tasks: [{name: t, bash: "head -c 1000000 /dev/zero | tr '\\0' x | sed 's/^/big=/' > $FRESHET_XCOM"}]}`)
	s.Trigger("d")
	s.Succeeded("d", 1)
	read := func(times int) string {
		return `{ taskInstances { edges { node { ` + servertest.Repeated(times, "x%d: xcoms { key }") + ` } } } }`
	}
	s.Do(read(20), nil, nil)
	s.Refused(read(270), nil, "LIMIT_EXCEEDED", "XComs")
}
