package forge

import (
	"errors"
	"strings"
)

// generic is a signed push notification that any system can send. Its only event has no name.
var generic = &Forge{
	Verify:    signedIn("X-Pulsync-Signature"),
	idHeaders: []string{"X-Pulsync-Delivery"},
	events:    eventReaders{"": read[genericPush]},
}

type genericPush struct{ Ref string }

func (p genericPush) addTo(notice *Notice) error {
	if !strings.HasPrefix(p.Ref, "refs/") {
		return errors.New(`the body must name a ref in full, as in {"ref":"refs/heads/main"}`)
	}
	return notice.addRef(p.Ref, false)
}
