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
	// maxListedWrites is the most writes that are listed one by one. More are only counted.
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

func show(result effect) {
	count := fmt.Sprint(len(result.writes))
	if n := len(result.writes); n > 0 && n <= maxListedWrites {
		count += ": " + strings.Join(result.writes.Strings(), ", ")
	}
	row(writesLabel, count)
	if len(result.events) == 0 {
		row(eventsLabel, "none")
	}
	row(eventsLabel, result.events...)
}
