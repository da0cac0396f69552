package access

import (
	"errors"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
)

func TestATokenRevokedWhileItIsReadIsNotRemembered(t *testing.T) {
	clock := clockwork.NewFakeClock()
	h, revoked := newHolders(clock), false
	_, err := h.get("hash", func() (*holder, error) {
		if revoked {
			return nil, errToken
		}
		revoked = true
		h.observe([]*api.Event{{Kind: api.SettingEvent, State: tokenChanged, Message: "7"}})
		return &holder{Principal: &authz.Principal{}, until: clock.Now().Add(time.Hour), tokenIDs: []int{7}}, nil
	})
	if !errors.Is(err, errToken) {
		t.Errorf("got %v", err)
	}
}
