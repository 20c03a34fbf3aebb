package masterping

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// This file speaks as much of ZMTP 3.0 (rfc.zeromq.org/spec/23) as one request needs. A ZeroMQ library would hide what
// matters here, which is the step at which the exchange stops.

// The flags of a frame.
const (
	moreFrames   = 1
	longFrame    = 2
	commandFrame = 4
)

const signatureSize, greetingSize = 10, 64

// greetsAsZeroMQ waits for the port's first bytes. ZeroMQ sends its signature unasked.
func greetsAsZeroMQ(p peer) (bool, error) {
	if first, err := p.in.Peek(1); err != nil || first[0] != 0xff {
		return false, err
	}
	signature, err := p.in.Peek(signatureSize)
	return isSignature(signature), err
}

func isSignature(first []byte) bool {
	return len(first) >= signatureSize && first[0] == 0xff && first[signatureSize-1] == 0x7f
}

// askZeroMQ sends nothing until the port has greeted, so a master with another transport has nothing to complain of.
func askZeroMQ(p peer, request []byte) Answer {
	if greeted, err := greetsAsZeroMQ(p); !greeted {
		return unrecognised(err)
	}
	socketType, err := shakeHands(p)
	switch {
	case err != nil:
		return Answer{State: unrecognised(err).State, Transport: ZeroMQ}
	case socketType == "PUB" || socketType == "XPUB":
		return Answer{State: Publisher, Transport: ZeroMQ}
	case socketType != "ROUTER" && socketType != "REP":
		return Answer{State: Foreign, Transport: ZeroMQ}
	}
	const ready = "\x05READY\x0bSocket-Type\x00\x00\x00\x03REQ"
	// An empty frame goes before a request, and comes back before the reply.
	frames := bytes.Join([][]byte{frame(commandFrame, []byte(ready)), frame(moreFrames, nil), frame(0, request)}, nil)
	_, err = p.Write(frames)
	var reply []byte
	for flags := byte(moreFrames); err == nil && flags&(moreFrames|commandFrame) != 0; {
		flags, reply, err = readFrame(p)
	}
	return Answer{State: judge(reply, err), Transport: ZeroMQ}
}

// shakeHands exchanges greetings, and returns the type of socket that the port's READY command names.
func shakeHands(p peer) (string, error) {
	greeting := make([]byte, greetingSize)
	copy(greeting, "\xff\x00\x00\x00\x00\x00\x00\x00\x01\x7f\x03\x00NULL")
	if _, err := p.Write(greeting); err != nil {
		return "", err
	}
	if _, err := io.ReadFull(p, greeting); err != nil {
		return "", err
	}
	_, ready, err := readFrame(p)
	_, property, _ := bytes.Cut(ready, []byte("\x0bSocket-Type\x00\x00\x00"))
	if len(property) == 0 || len(property) <= int(property[0]) {
		return "", err
	}
	return string(property[1:][:property[0]]), nil
}

// frame encodes a body of at most 255 bytes.
func frame(flags byte, body []byte) []byte { return append([]byte{flags, byte(len(body))}, body...) }

func readFrame(p peer) (flags byte, body []byte, err error) {
	if flags, err = p.in.ReadByte(); err != nil {
		return 0, nil, err
	}
	var size [8]byte
	field := size[7:]
	if flags&longFrame != 0 {
		field = size[:]
	}
	if _, err = io.ReadFull(p, field); err != nil {
		return 0, nil, err
	}
	length := binary.BigEndian.Uint64(size[:])
	if length > maxMessage {
		return 0, nil, errors.New("the frame is too long for an answer to a ping")
	}
	body = make([]byte, length)
	_, err = io.ReadFull(p, body)
	return flags, body, err
}
