// Webhook turns a forge's deliveries into hints.
package main

import (
	"os"

	"github.com/pulsync/pulsync/pkg/function/webhook"
)

func main() { os.Exit(webhook.Main()) }
