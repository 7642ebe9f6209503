package cli

import (
	"regexp"
	"strings"

	"github.com/kballard/go-shellquote"
)

var plainInPowerShell = regexp.MustCompile(`^[\w./\\:=+-]+$`)

// commandLine quotes words for the shell of the operating system goos: PowerShell on Windows, and a POSIX shell elsewhere.
func commandLine(words []string, goos string) string {
	if goos != "windows" {
		return shellquote.Join(words...)
	}
	var quoted []string
	for _, word := range words {
		if !plainInPowerShell.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", "''") + "'"
		}
		quoted = append(quoted, word)
	}
	return strings.Join(quoted, " ")
}
