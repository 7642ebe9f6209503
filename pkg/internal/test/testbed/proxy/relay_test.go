package proxy

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

func TestFramesInFlightTogetherAreDelayedTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const latency, frames = 200 * time.Millisecond, 100
		p := &Binary{}
		p.SetLatency(latency)
		client, proxyIn := net.Pipe()
		proxyOut, broker := net.Pipe()
		defer client.Close()
		go p.forwardFrames(t.Context(), proxyIn, proxyOut, func(f frame) []byte { return f.raw })

		start := time.Now()
		for range frames {
			must.Value(client.Write(encodeFrame(Ping, nil)))(t)
		}
		for i := range frames {
			must.Value(readFrame(broker))(t)
			if took := time.Since(start); took != latency/2 {
				t.Fatalf("frame %d arrived after %v, want %v", i, took, latency/2)
			}
		}
	})
}
