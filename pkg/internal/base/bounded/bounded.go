// Package bounded reads untrusted streams into memory, up to a size limit.
package bounded

import (
	"errors"
	"io"
	"slices"
)

// ErrTooLarge means that there is more to read than the limit allows.
var ErrTooLarge = errors.New("too large")

const largestBlock = 1 << 20

// ReadBody reads at most limit bytes. It fails without reading if contentLength, which is -1 if unknown, is over the limit.
// Unlike io.ReadAll it copies nothing until it succeeds, so a failure costs little more memory than limit.
func ReadBody(r io.Reader, contentLength, limit int64) ([]byte, error) {
	if contentLength > limit {
		return nil, ErrTooLarge
	}
	var full [][]byte
	block := make([]byte, 0, 512)
	for {
		n, err := r.Read(block[len(block):cap(block)])
		block, limit = block[:len(block)+n], limit-int64(n)
		switch {
		case limit < 0:
			return nil, ErrTooLarge
		case err == io.EOF:
			return slices.Concat(append(full, block)...), nil
		case err != nil:
			return nil, err
		case len(block) == cap(block):
			full, block = append(full, block), make([]byte, 0, min(2*cap(block), largestBlock))
		}
	}
}
