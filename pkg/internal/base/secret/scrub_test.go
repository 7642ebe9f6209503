package secret

import "testing"

func TestScrub(t *testing.T) {
	const key = "BEGIN\n  \"abc\""
	for _, c := range []struct{ message, secret, want string }{
		{"bad " + key + ".", key, "bad [redacted]."},
		{`bad {"k":"BEGIN\n  \"abc\""}`, key, `bad {"k":"[redacted]"}`},
		{`bad {"k":"BEGIN\n \"abc\""}`, key, `bad {"k":"[redacted]"}`},
		{`bad BEGIN "abc".`, key, "bad [redacted]."},
		{`bad BEGIN "a…; try again…`, key, "bad [redacted]…; try again…"},
		{"turn it on", "on", "turn it on"},
		{"no token", "", "no token"},
	} {
		if got := Scrub(c.message, c.secret); got != c.want {
			t.Errorf("%q became %q, want %q", c.message, got, c.want)
		}
	}
}
