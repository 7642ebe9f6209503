package secret

import "testing"

func TestRevealRemovesWhatEditorsAdd(t *testing.T) {
	for _, text := range []Text{"a", " a\r\n", "\ufeffa\n", "\xff\xfea\x00\r\x00\n\x00", "\xfe\xff\x00a"} {
		if got := text.Reveal(); got != "a" {
			t.Errorf("%q gives %q", string(text), got)
		}
	}
}
