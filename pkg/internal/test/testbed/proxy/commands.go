package proxy

import (
	"strings"
)

// Command is one frame that a client sent.
type Command struct {
	Type CommandType
	// Topic is the full name of the topic that it concerns, if any.
	Topic string
	// Messages is how many a SEND carries.
	Messages int
}

// Commands lists commands in the order in which they reached the proxy. Keep-alives are left out.
type Commands []Command

// Of returns the commands of one type.
func (c Commands) Of(kind CommandType) Commands {
	return where(c, func(command Command) bool { return command.Type == kind })
}

// Under returns the commands whose topic contains substring.
func (c Commands) Under(substring string) Commands {
	return where(c, func(command Command) bool { return strings.Contains(command.Topic, substring) })
}

// Hook is called for a command. Later frames on the same connection wait until it returns.
// If it returns true, the proxy closes the connection instead of forwarding the frame. The client then reconnects and sends again.
type Hook func(Command) (drop bool)

// Hooks are the moments at which a producer can be disturbed. Any may be nil. Connections call them concurrently.
type Hooks struct {
	// BeforeProducer runs before the broker is asked to open a producer.
	BeforeProducer Hook
	// BeforeSend runs when the broker has not seen the messages.
	BeforeSend Hook
	// BeforeReceipt runs when the broker has stored them, and the client does not know it.
	BeforeReceipt Hook
}

func (h Hook) drops(c Command) bool { return h != nil && h(c) }
