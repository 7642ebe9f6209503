package proxy_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
)

// binaryFixture is a producer on a new topic, behind the proxy.
type binaryFixture struct {
	*proxy.Binary
	client   pulsar.Client
	producer pulsar.Producer
	topic    string
}

func newBinaryFixture(t *testing.T) binaryFixture {
	t.Helper()
	admin := newFixture(t)
	admin.broker.MustCall(t, http.MethodPut, admin.tenantPath, admin.tenantBody)
	admin.broker.MustCall(t, http.MethodPut, "/admin/v2/namespaces/"+admin.tenant+"/ns", `{"retention_policies":{"retentionTimeInMinutes":9,"retentionSizeInMB":9}}`)

	f := binaryFixture{Binary: must.Value(proxy.StartBinary(admin.broker.BrokerURL))(t), topic: "persistent://" + admin.tenant + "/ns/t"}
	t.Cleanup(f.Close)
	f.client = must.Value(pulsar.NewClient(pulsar.ClientOptions{
		URL: f.URL(), Authentication: pulsar.NewAuthenticationToken(admin.broker.Token("admin")), Logger: log.DefaultNopLogger(),
	}))(t)
	t.Cleanup(f.client.Close)
	f.producer = must.Value(f.client.CreateProducer(pulsar.ProducerOptions{Topic: f.topic, DisableBatching: true}))(t)
	return f
}

func (f binaryFixture) send(t *testing.T, text string) {
	t.Helper()
	must.Value(f.producer.Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte(text)}))(t)
}

func (f binaryFixture) stored(t *testing.T) (texts []string) {
	t.Helper()
	reader := must.Value(f.client.CreateReader(pulsar.ReaderOptions{Topic: f.topic, StartMessageID: pulsar.EarliestMessageID()}))(t)
	defer reader.Close()
	for reader.HasNext() {
		texts = append(texts, string(must.Value(reader.Next(t.Context()))(t).Payload()))
	}
	return texts
}

func TestBinaryKeepsTheClientAfterALookup(t *testing.T) {
	f := newBinaryFixture(t)
	f.send(t, "one")
	f.producer.Close()
	want := proxy.Commands{
		{Type: proxy.Connect}, {Type: proxy.PartitionedMetadata, Topic: f.topic}, {Type: proxy.Lookup, Topic: f.topic},
		{Type: proxy.Producer, Topic: f.topic}, {Type: proxy.Send, Topic: f.topic, Messages: 1}, {Type: proxy.CloseProducer, Topic: f.topic},
	}
	if diff := cmp.Diff(want, f.Take()); diff != "" {
		t.Errorf("commands (-want +got):\n%s", diff)
	}
	f.stored(t)
	if sent := f.Take().Under(f.topic); len(sent.Of(proxy.Subscribe)) != 1 || len(sent.Of(proxy.CloseConsumer)) != 1 {
		t.Errorf("a reader sent %v", sent)
	}
}

func TestBinaryDelaysEveryPipelinedSend(t *testing.T) {
	const latency, sends = 200 * time.Millisecond, 100
	f := newBinaryFixture(t)
	f.SetLatency(latency)
	defer f.SetLatency(0)

	start := time.Now()
	var receipts sync.WaitGroup
	receipts.Add(sends)
	for range sends {
		f.producer.SendAsync(t.Context(), &pulsar.ProducerMessage{Payload: []byte("x")}, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			defer receipts.Done()
			if took := time.Since(start); err != nil || took < latency {
				t.Errorf("a receipt came after %v, with error %v", took, err)
			}
		})
	}
	receipts.Wait()
	if got := len(f.Take().Of(proxy.Send)); got != sends {
		t.Errorf("logged %d sends, want %d", got, sends)
	}
}

// The client sends again after a drop, so the number of copies shows whether the broker had the first.
func TestBinaryHooksStandOnEitherSideOfTheBroker(t *testing.T) {
	f := newBinaryFixture(t)
	told := make(chan proxy.Command, 2)
	dropOnce := func(send proxy.Command) bool {
		f.SetHooks(proxy.Hooks{})
		told <- send
		return true
	}
	f.SetHooks(proxy.Hooks{BeforeSend: dropOnce})
	f.send(t, "lost")
	f.SetHooks(proxy.Hooks{BeforeReceipt: dropOnce})
	f.send(t, "stored")

	if diff := cmp.Diff([]string{"lost", "stored", "stored"}, f.stored(t)); diff != "" {
		t.Errorf("messages (-want +got):\n%s", diff)
	}
	want := proxy.Command{Type: proxy.Send, Topic: f.topic, Messages: 1}
	if len(told) != 2 || <-told != want || <-told != want {
		t.Errorf("the hooks were not both told %v", want)
	}
}
