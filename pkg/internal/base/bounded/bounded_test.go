package bounded_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pulsync/pulsync/pkg/internal/base/bounded"
)

func TestTheLimitItselfIsAllowed(t *testing.T) {
	for _, size := range []int64{0, 1, 512, 513, 3 << 20} {
		text := strings.Repeat("0123456", int(size))[:size]
		if got, err := bounded.ReadBody(iotest.DataErrReader(strings.NewReader(text)), size, size); string(got) != text || err != nil {
			t.Errorf("%d bytes: got %d, %v", size, len(got), err)
		}
		if got, err := bounded.ReadBody(strings.NewReader(text+"x"), -1, size); got != nil || !errors.Is(err, bounded.ErrTooLarge) {
			t.Errorf("%d bytes and one: got %d, %v", size, len(got), err)
		}
	}
}

func TestWhatIsCutOffIsNotReturned(t *testing.T) {
	cut := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if got, err := bounded.ReadBody(cut, -1, 100); got != nil || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", got, err)
	}
}
