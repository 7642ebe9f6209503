package git

import (
	"context"
	"io"
	"sync/atomic"
)

// meter aborts a fetch that receives too much.
type meter struct {
	limit    int64
	abort    context.CancelCauseFunc
	received atomic.Int64
}

type meteredReader struct {
	io.Reader
	meter *meter
}

func (r meteredReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.meter.received.Add(int64(n)) > r.meter.limit {
		err = errTooLarge("transfer", r.meter.limit)
		r.meter.abort(err)
		return 0, err
	}
	return n, err
}
