package panics

import (
	"strings"
	"testing"
)

func explode() { panic("boom") }

func TestCatch(t *testing.T) {
	if caught := Catch(func() {}); caught != nil {
		t.Errorf("got %+v without a panic", caught)
	}
	if caught := Catch(explode); caught == nil || caught.Cause != "boom" || !strings.Contains(caught.Stack, "panics.explode") {
		t.Errorf("got %+v, want the cause and a stack that names the function", caught)
	}
}
