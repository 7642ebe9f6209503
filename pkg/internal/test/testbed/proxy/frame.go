package proxy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	sizeBytes = 4
	// maxFrame is far above Pulsar's limit. A larger size means that the stream is in another protocol.
	maxFrame = 64 << 20
)

// CommandType is a BaseCommand's type in PulsarApi.proto. It is also the number of the field that holds the command.
type CommandType protowire.Number

// The commands that the client library sends, and the two replies that the proxy looks into.
const (
	Connect             CommandType = 2
	Subscribe           CommandType = 4
	Producer            CommandType = 5
	Send                CommandType = 6
	sendReceipt         CommandType = 7
	Ack                 CommandType = 10
	Flow                CommandType = 11
	CloseProducer       CommandType = 15
	CloseConsumer       CommandType = 16
	Ping                CommandType = 18
	Pong                CommandType = 19
	PartitionedMetadata CommandType = 21
	Lookup              CommandType = 23
	lookupResponse      CommandType = 24
	Seek                CommandType = 28
	GetLastMessageID    CommandType = 29
	GetSchema           CommandType = 34
)

var commandNames = map[CommandType]string{
	Connect: "CONNECT", Subscribe: "SUBSCRIBE", Producer: "PRODUCER", Send: "SEND", Ack: "ACK", Flow: "FLOW",
	CloseProducer: "CLOSE_PRODUCER", CloseConsumer: "CLOSE_CONSUMER", Ping: "PING", Pong: "PONG",
	PartitionedMetadata: "PARTITIONED_METADATA", Lookup: "LOOKUP", Seek: "SEEK",
	GetLastMessageID: "GET_LAST_MESSAGE_ID", GetSchema: "GET_SCHEMA",
}

// String is the protocol's name for the type, or its number.
func (t CommandType) String() string {
	if name, known := commandNames[t]; known {
		return name
	}
	return strconv.Itoa(int(t))
}

// frame is a total size, a command size, a BaseCommand, and perhaps a payload.
type frame struct {
	raw  []byte
	kind CommandType
	body message
}

func readFrame(r io.Reader) (frame, error) {
	raw := make([]byte, sizeBytes)
	if _, err := io.ReadFull(r, raw); err != nil {
		return frame{}, err
	}
	size := binary.BigEndian.Uint32(raw)
	if size < sizeBytes || size > maxFrame {
		return frame{}, fmt.Errorf("a frame of %d bytes", size)
	}
	raw = append(raw, make([]byte, size)...)
	if _, err := io.ReadFull(r, raw[sizeBytes:]); err != nil {
		return frame{}, err
	}
	commandSize := binary.BigEndian.Uint32(raw[sizeBytes:])
	if commandSize > size-sizeBytes {
		return frame{}, errors.New("a command is larger than its frame")
	}
	base := message(raw[2*sizeBytes:][:commandSize])
	kind := CommandType(base.number(1))
	return frame{raw: raw, kind: kind, body: base.bytes(protowire.Number(kind))}, nil
}

// encodeFrame makes a frame without a payload.
func encodeFrame(kind CommandType, body message) []byte {
	base := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(kind))
	base = message(base).with(protowire.Number(kind), body)
	raw := binary.BigEndian.AppendUint32(nil, uint32(sizeBytes+len(base)))
	return append(binary.BigEndian.AppendUint32(raw, uint32(len(base))), base...)
}

// message is encoded protobuf. The client library keeps its generated types internal.
type message []byte

// field returns the encoded value of a field, or nil.
func (m message) field(wanted protowire.Number) []byte {
	for len(m) > 0 {
		number, _, size := protowire.ConsumeField(m)
		if size < 0 {
			return nil
		}
		if number == wanted {
			return m[protowire.SizeTag(number):size]
		}
		m = m[size:]
	}
	return nil
}

func (m message) number(field protowire.Number) uint64 {
	value, _ := protowire.ConsumeVarint(m.field(field))
	return value
}

func (m message) bytes(field protowire.Number) []byte {
	value, _ := protowire.ConsumeBytes(m.field(field))
	return value
}

// with sets a field by appending it, since a decoder keeps the last value.
func (m message) with(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m[:len(m):len(m)], field, protowire.BytesType), value)
}
