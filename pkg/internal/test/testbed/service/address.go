package service

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

// FreeAddresses returns unused loopback addresses. It keeps each port open until it has all, so that they differ.
func FreeAddresses(count int) ([]*net.TCPAddr, error) {
	var addresses []*net.TCPAddr
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().(*net.TCPAddr))
	}
	return addresses, nil
}

// AwaitListener returns once an address takes connections. If it never does, the error has the server's output.
func AwaitListener(ctx context.Context, address net.Addr, output func() string) error {
	ctx, cancel := context.WithTimeout(ctx, must.HangTimeout)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if connection, err := net.Dial(address.Network(), address.String()); err == nil {
			return connection.Close()
		}
	}
	return fmt.Errorf("nothing listens on %s after:\n%s", address, output())
}
