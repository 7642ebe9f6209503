package cli

import "testing"

func TestACommandLineSuitsTheShellOfItsSystem(t *testing.T) {
	words := []string{"pulsync", `.\pulsar`, "--selector=!legacy", "--values=it's.yaml", "my folder"}
	for goos, want := range map[string]string{
		"linux":   `pulsync .\\pulsar --selector=\!legacy --values=it\'s.yaml 'my folder'`,
		"windows": `pulsync .\pulsar '--selector=!legacy' '--values=it''s.yaml' 'my folder'`,
	} {
		if got := commandLine(words, goos); got != want {
			t.Errorf("%s: got %s, want %s", goos, got, want)
		}
	}
}
