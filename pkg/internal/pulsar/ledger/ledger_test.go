package ledger

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

func idOf(entry int64) pulsar.MessageID { return pulsar.NewMessageID(7, entry, -1, 0) }

type message struct {
	pulsar.Message
	position int64
	entry    state.Entry
	size     string
}

func (m message) ID() pulsar.MessageID { return idOf(m.position) }
func (m message) Key() string          { return m.entry.Key }
func (m message) Payload() []byte      { return m.entry.Payload }

func (m message) Properties() map[string]string { return map[string]string{sizeProperty: m.size} }

func added(position int64, source string) message {
	return message{position: position, entry: state.Source{Name: source}.Entry()}
}

func deleted(position int64, source string) message {
	return message{position: position, entry: state.Entry{Key: state.Source{Name: source}.Entry().Key}}
}

// cannedReader returns fixed messages, and then fails.
type cannedReader struct {
	pulsar.Reader
	last     int64
	messages []message
}

func (r *cannedReader) Close()                                      {}
func (r *cannedReader) GetLastMessageID() (pulsar.MessageID, error) { return idOf(r.last), nil }

func (r *cannedReader) Next(context.Context) (pulsar.Message, error) {
	if len(r.messages) == 0 {
		return nil, io.EOF
	}
	next := r.messages[0]
	r.messages = r.messages[1:]
	return next, nil
}

func readFrom(t *testing.T, from *snapshot, last int64, messages ...message) (*snapshot, error) {
	return pendingRead{
		from:   from,
		reader: func() (pulsar.Reader, error) { return &cannedReader{last: last, messages: messages}, nil },
		oldest: func() (int64, error) { return 8, nil },
	}.read(t.Context())
}

func sourcesOf(s *snapshot) string {
	return strings.Join(slices.Sorted(maps.Keys(s.contents.Sources)), " ")
}

func TestARead(t *testing.T) {
	cached := must.Value(readFrom(t, nil, 5, added(4, "a"), added(5, "b")))(t)
	keyless := message{position: 0, entry: state.Entry{Payload: []byte("superseded")}}
	for name, c := range map[string]struct {
		from     *snapshot
		last     int64
		messages []message
		want     string
		err      error
	}{
		"of an empty topic":               {last: -1},
		"keeps the last of each key":      {last: 2, messages: []message{added(0, "a"), added(1, "b"), deleted(2, "a")}, want: "b"},
		"skips messages without a key":    {last: 1, messages: []message{keyless, added(1, "a")}, want: "a"},
		"stops at the last message":       {last: 0, messages: []message{added(0, "a"), added(1, "b")}, want: "a"},
		"fails if it ends early":          {last: 1, messages: []message{added(0, "a")}, err: io.EOF},
		"continues from the cache":        {from: cached, last: 7, messages: []message{added(5, "b"), deleted(6, "a"), added(7, "c")}, want: "b c"},
		"notices a topic that is empty":   {from: cached, last: -1, err: errTopicReplaced},
		"notices a topic that is shorter": {from: cached, last: 4, err: errTopicReplaced},
		"notices a missing last message":  {from: cached, last: 6, messages: []message{added(6, "c")}, err: errTopicReplaced},
	} {
		got, err := readFrom(t, c.from, c.last, c.messages...)
		if !errors.Is(err, c.err) {
			t.Errorf("%s: got the error %v, want %v", name, err, c.err)
		} else if err == nil && sourcesOf(got) != c.want {
			t.Errorf("%s: got the sources %q, want %q", name, sourcesOf(got), c.want)
		}
	}
	if got := sourcesOf(cached); got != "a b" || cached.contents.Oldest != 8 {
		t.Errorf("the cached snapshot has the sources %q and the oldest segment %d", got, cached.contents.Oldest)
	}
}

func TestAReadIsTooLargeOnlyIfTheLastNewMessageSaysSo(t *testing.T) {
	sized := func(m message, size string) message {
		m.size = size
		return m
	}
	// The cluster's record counts too.
	cached := must.Value(readFrom(t, nil, 1, added(0, "a"), added(1, "b")))(t)
	for name, c := range map[string]struct {
		from     *snapshot
		messages []message
		want     bool
	}{
		"the size is right":         {messages: []message{added(0, "a"), sized(added(2, "b"), "3")}},
		"a deletion was skipped":    {messages: []message{added(0, "a"), sized(added(2, "b"), "2")}, want: true},
		"the last message has none": {messages: []message{sized(added(0, "a"), "2"), added(2, "b")}},
		"the cache has kept one":    {from: cached, messages: []message{added(1, "b"), sized(added(2, "b"), "2")}, want: true},
		"the cache was read again":  {from: cached, messages: []message{sized(added(1, "b"), "2")}},
	} {
		if got := must.Value(readFrom(t, c.from, c.messages[len(c.messages)-1].position, c.messages...))(t); got.isTooLarge != c.want {
			t.Errorf("%s: got %t", name, got.isTooLarge)
		}
	}
}

func TestAForeignMessageStopsAReadUnlessItWasDeleted(t *testing.T) {
	foreign := message{position: 0, entry: state.Entry{Key: "k", Payload: []byte("hello")}}
	if _, err := readFrom(t, nil, 0, foreign); !retry.IsPermanent(err) {
		t.Errorf("got %v, want a permanent error", err)
	}
	must.Value(readFrom(t, nil, 1, foreign, message{position: 1, entry: state.Entry{Key: "k"}}))(t)
}

func TestThePredecessorIsTheLastLedgerWithAnotherID(t *testing.T) {
	l := New(nil, "topic", nil)
	read := func(id string) *state.Ledger {
		contents := state.NewLedger()
		contents.Cluster.ID = id
		l.cache(&snapshot{contents: contents, last: idOf(0)})
		return contents
	}
	if first := read("a"); l.Predecessor(first) != nil {
		t.Error("the first ledger has a predecessor")
	}
	last := read("a")
	if l.Predecessor(read("")) != last {
		t.Error("a ledger without an id does not follow the last one")
	}
	replacement := read("b")
	if l.Predecessor(replacement) != last {
		t.Error("a ledger with a new id does not follow the last one")
	}
	if l.ForgetPredecessor(last); l.Predecessor(replacement) != nil {
		t.Error("the predecessor was not forgotten")
	}
}
