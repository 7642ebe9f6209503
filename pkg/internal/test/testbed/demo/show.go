package main

import (
	"fmt"
	"strings"

	"github.com/fatih/color"
)

const (
	gitLabel    = "git"
	writesLabel = "writes"
	eventsLabel = "events"
	// maxListedWrites is the most that are listed, and not only counted.
	maxListedWrites = 3
)

func heading(text string) { fmt.Printf("\n%s\n", color.New(color.Bold).Sprint(text)) }

// row prints lines beside a label.
func row(label string, lines ...string) {
	for _, line := range lines {
		fmt.Printf("   %s %s\n", color.CyanString("%-7s", label), line)
		label = ""
	}
}

func showEdit(before, after string) {
	row("", color.RedString("- %s", strings.TrimSpace(before)))
	if after != "" {
		row("", color.GreenString("+ %s", strings.TrimSpace(after)))
	}
}

func show(caused effect) {
	count := fmt.Sprint(len(caused.writes))
	if n := len(caused.writes); n > 0 && n <= maxListedWrites {
		count += ": " + strings.Join(caused.writes.Strings(), ", ")
	}
	row(writesLabel, count)
	if len(caused.events) == 0 {
		row(eventsLabel, "none")
	}
	row(eventsLabel, caused.events...)
}
