package forge

import (
	"errors"
	"strings"
)

// generic is a signed push notification that any system can send.
type generic struct{}

func (generic) Verify(delivery Delivery, secret string) bool {
	return delivery.hasSignature("X-Pulsync-Signature", secret)
}

func (generic) Parse(delivery Delivery) (notice Notice, err error) {
	notice.ID = delivery.Header.Get("X-Pulsync-Delivery")
	var push struct{ Ref string }
	if err := delivery.decode(&push); err != nil {
		return notice, err
	}
	if !strings.HasPrefix(push.Ref, "refs/") {
		return notice, errors.New(`the body must name a ref in full, as in {"ref":"refs/heads/main"}`)
	}
	err = notice.addRef(push.Ref, false)
	return notice, err
}
