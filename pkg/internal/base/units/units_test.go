package units

import (
	"strings"
	"testing"
	"time"
)

func TestParseDuration(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"0": 0, "0s": 0, "-1": Unlimited, "90s": 90 * time.Second, "1.5d": 36 * time.Hour, ".5h": 30 * time.Minute,
		"1w2d3h": 9*day + 3*time.Hour, "30m1h": 90 * time.Minute, "+1h": time.Hour, "106751d": 106751 * day,
	} {
		if got, err := ParseDuration(text); err != nil || got != want {
			t.Errorf("ParseDuration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for text, remedy := range map[string]string{
		"3600": "write 3600s", "-1s": `"-1"`, "1H": "lower-case", "1y": "lower-case", "7days": "7d", "1d 2h": "no space", "P1D": "7d", "": "7d", "106752d": "7d",
	} {
		if got, err := ParseDuration(text); err == nil || !strings.Contains(err.Remedy, remedy) {
			t.Errorf("ParseDuration(%q) = %v, %v; want a remedy with %q", text, got, err, remedy)
		}
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "-1": Unlimited, "1024": 1024, "1Gi": 1 << 30, "1G": 1e9, "1.5Mi": 3 << 19, "1e9": 1e9, "2k": 2000} {
		if got, err := ParseSize(text); err != nil || got != want {
			t.Errorf("ParseSize(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for text, remedy := range map[string]string{
		"1GB": "write 1Gi for powers of 1024, or 1G", "1GiB": "write 1Gi", "1K": "or 1k", "1 Gi": "write 1Gi", "100m": "write 100Mi",
		"-2": `"-1"`, "99Ei": `"-1"`, "1e999999999": `"-1"`, "big": "500Mi", "Gi": "500Mi", "": "500Mi",
	} {
		if got, err := ParseSize(text); err == nil || !strings.Contains(err.Remedy, remedy) {
			t.Errorf("ParseSize(%q) = %v, %v; want a remedy with %q", text, got, err, remedy)
		}
	}
}

func FuzzDurationReadsBack(f *testing.F) {
	for _, seed := range []string{"0", "-1", "90s", "1w2d", "1.5h"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		duration, err := ParseDuration(text)
		if err != nil || duration == Unlimited {
			return
		}
		spelt := FormatSeconds(int64(duration / time.Second))
		if again, err := ParseDuration(spelt); err != nil || again != duration.Truncate(time.Second) {
			t.Fatalf("%q is spelt %q, which reads as %v, %v", text, spelt, again, err)
		}
	})
}

func FuzzSizeReadsBack(f *testing.F) {
	for _, seed := range []string{"0", "-1", "1025", "1074Mi", "100M", "1e9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		size, err := ParseSize(text)
		if err != nil {
			return
		}
		if again, err := ParseSize(FormatBytes(size)); err != nil || again != size {
			t.Fatalf("%q is spelt %q, which reads as %v, %v", text, FormatBytes(size), again, err)
		}
	})
}
