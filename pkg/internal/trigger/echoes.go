package trigger

import (
	"crypto/sha256"
	"encoding/json"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
)

// maxTrackedObjects bounds the memory. To forget an object costs one needless run.
const maxTrackedObjects = 10_000

type digest = [sha256.Size]byte

// ownUpdateFilter recognises the updates that our own status writes cause.
type ownUpdateFilter struct {
	mu     sync.Mutex
	latest *lru.Cache[digest, *objectVersion]
}

// objectVersion is an object as an event showed it.
type objectVersion struct {
	metadata digest
	handled  atomic.Bool
}

func newOwnUpdateFilter() *ownUpdateFilter {
	latest, _ := lru.New[digest, *objectVersion](maxTrackedObjects) // fails only for a size below 1
	return &ownUpdateFilter{latest: latest}
}

// record returns the object's version, which is the last one's unless it differs. A version is replaced
// on arrival and not on success, so that a change which is undone during its run is no echo.
func (e *ownUpdateFilter) record(object KubernetesObject) *objectVersion {
	// A Secret, for one, has no generation that would show a change of its content.
	if object.Metadata.UID == "" || object.Metadata.Generation == 0 && !object.reference().isNamespace() {
		return &objectVersion{}
	}
	encoded, _ := json.Marshal(object.Metadata) // strings and numbers always encode
	uid, seen := sha256.Sum256([]byte(object.Metadata.UID)), &objectVersion{metadata: sha256.Sum256(encoded)}

	e.mu.Lock()
	defer e.mu.Unlock()
	if last, known := e.latest.Get(uid); known && last.metadata == seen.metadata {
		return last
	}
	e.latest.Add(uid, seen)
	return seen
}
