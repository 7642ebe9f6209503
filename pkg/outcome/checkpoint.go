package outcome

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"
)

// checkpoint is the furthest position that a subscriber has reached. It is kept in a file, because the
// broker moves a subscription in the same way for an eviction as for an acknowledgement.
type checkpoint struct {
	path string

	mu      sync.Mutex
	reached position
	// standsBy means that another process has the subscription. It reads on, so no position here stays true.
	standsBy bool
	warned   bool
}

// openCheckpoint reads a subscription's checkpoint. A file that is missing or damaged gives no position.
// It fails only if a file that the caller chose cannot be written.
func openCheckpoint(s Subscription) (*checkpoint, error) {
	c := &checkpoint{path: s.CheckpointFile}
	if c.path == "" {
		dir, err := os.UserCacheDir()
		if err != nil {
			dir = os.TempDir()
		}
		c.path = filepath.Join(dir, "pulsync", "subscriptions", fmt.Sprintf("%x.json", sha256.Sum256([]byte(s.Topic+" "+s.Name))))
	}
	if stored, err := os.ReadFile(c.path); err == nil && json.Unmarshal(stored, &c.reached) != nil {
		c.reached = position{}
	}
	if s.CheckpointFile == "" {
		return c, nil
	}
	return c, c.write()
}

// position is zero if none is known.
func (c *checkpoint) position() position {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reached
}

// advance notes that every message up to next is dealt with.
func (c *checkpoint) advance(next position) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.standsBy && c.reached.isPassedBy(next) {
		c.reached = next
		c.save()
	}
}

// close stores the position once more, in case a process that stands by has cleared a file that the two share.
func (c *checkpoint) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reached != (position{}) {
		c.save()
	}
}

// BecameInactive implements pulsar.ConsumerEventListener.
func (c *checkpoint) BecameInactive(pulsar.Consumer, string, int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.standsBy = true; c.reached != (position{}) {
		c.reached = position{}
		c.save()
	}
}

// BecameActive implements pulsar.ConsumerEventListener.
func (c *checkpoint) BecameActive(pulsar.Consumer, string, int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.standsBy = false
}

// save only warns of a failure, so that a read-only or full disk does not stop the events.
func (c *checkpoint) save() {
	err := c.write()
	if err == nil {
		return
	}
	// An outdated position would look like a gap at the next start.
	_ = os.Remove(c.path)
	if !c.warned {
		c.warned = true
		slog.Warn("events that the broker drops while this subscriber is stopped will go unnoticed; set Subscription.CheckpointFile to a writable path", "error", err)
	}
}

func (c *checkpoint) write() error {
	content, err := json.Marshal(c.reached)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(c.path, content, 0o600)
}
