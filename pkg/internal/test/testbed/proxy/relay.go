package proxy

import (
	"bufio"
	"context"
	"net"
	"sync"
	"time"
)

// framesInFlight is more than a client's or a broker's queues let them send in one latency.
const framesInFlight = 1 << 14

// link is one client's connection, and what its ids stand for.
type link struct {
	proxy *Binary

	mu                   sync.Mutex
	producers, consumers map[uint64]string
	unanswered           map[sendID]Command
}

type sendID struct{ producer, sequence uint64 }

func (p *Binary) relay(ctx context.Context, client net.Conn, address string) {
	defer client.Close()
	broker, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer broker.Close()

	l := &link{proxy: p, producers: map[uint64]string{}, consumers: map[uint64]string{}, unanswered: map[sendID]Command{}}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	go func() { p.carry(ctx, client, broker, l.fromClient); hangUp() }()
	go func() { p.carry(ctx, broker, client, l.fromBroker); hangUp() }()
	<-ctx.Done()
}

// carry is a delay line: each frame is due half a latency after it arrived. inspect returns what to pass on, or nil to hang up.
func (p *Binary) carry(ctx context.Context, from, to net.Conn, inspect func(frame) []byte) {
	type delayed struct {
		frame
		due time.Time
	}
	line := make(chan delayed, framesInFlight)
	go func() {
		defer close(line)
		for reader := bufio.NewReader(from); ; {
			f, err := readFrame(reader)
			if err != nil {
				return
			}
			select {
			case line <- delayed{f, time.Now().Add(time.Duration(p.latency.Load()) / 2)}:
			case <-ctx.Done():
				return
			}
		}
	}()
	for f := range line {
		if !sleep(ctx, time.Until(f.due)) {
			return
		}
		raw := inspect(f.frame)
		if raw == nil {
			return
		}
		if _, err := to.Write(raw); err != nil {
			return
		}
	}
}

func (l *link) fromClient(f frame) []byte {
	command := l.describe(f)
	l.proxy.record(command)
	if f.kind == Send && l.proxy.hooks.Load().BeforeSend.drops(command) {
		return nil
	}
	return f.raw
}

func (l *link) fromBroker(f frame) []byte {
	const brokerServiceURL = 1
	switch {
	case f.kind == lookupResponse && f.body.field(brokerServiceURL) != nil:
		return encodeFrame(lookupResponse, f.body.with(brokerServiceURL, []byte(l.proxy.url)))
	case f.kind == sendReceipt && l.proxy.hooks.Load().BeforeReceipt.drops(l.answered(f)):
		return nil
	}
	return f.raw
}

// describe reads fields by their numbers in PulsarApi.proto.
func (l *link) describe(f frame) Command {
	l.mu.Lock()
	defer l.mu.Unlock()
	command := Command{Type: f.kind}
	switch f.kind {
	case Lookup, PartitionedMetadata:
		command.Topic = string(f.body.bytes(1))
	case GetSchema:
		command.Topic = string(f.body.bytes(2))
	case Producer:
		command.Topic = string(f.body.bytes(1))
		l.producers[f.body.number(2)] = command.Topic
	case Subscribe:
		command.Topic = string(f.body.bytes(1))
		l.consumers[f.body.number(4)] = command.Topic
	case Send:
		command.Topic, command.Messages = l.producers[f.body.number(1)], max(1, int(f.body.number(3)))
		l.unanswered[sendID{f.body.number(1), f.body.number(2)}] = command
	case CloseProducer:
		command.Topic = l.producers[f.body.number(1)]
	case Ack, Flow, Seek, GetLastMessageID, CloseConsumer:
		command.Topic = l.consumers[f.body.number(1)]
	}
	return command
}

// answered returns the SEND that a receipt is for.
func (l *link) answered(receipt frame) Command {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := sendID{receipt.body.number(1), receipt.body.number(2)}
	defer delete(l.unanswered, id)
	return l.unanswered[id]
}
