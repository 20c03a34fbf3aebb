// Package masterping asks a Salt master the one question that it answers without a key: the command "ping", whose load
// a worker sends back. That tells a working master from a port that merely accepts connections. The package never
// signs in, so it submits no key. A ZeroMQ or TCP master that answers logs nothing. A WebSocket master of 3007.1 or
// 3008.2 logs an error about its own handling of the connection, and goes on working.
//
// No answer holds the master's version or its key. A master shows only whether it takes a version of the protocol.
package masterping

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"strconv"
	"time"
)

// The transports, by the values of Salt's setting "transport".
const (
	ZeroMQ    = "zeromq"
	TCP       = "tcp"
	WebSocket = "ws"
)

// CurrentProtocol is the version of the protocol that Salt speaks from 3006.12 and 3007.4.
const CurrentProtocol = 3

const defaultTimeout = 2 * time.Second

// Target is a port to ask, and how to ask it.
type Target struct {
	Host string
	Port int
	// Transport is ZeroMQ when it is empty. With a transport that this package does not know, nothing is sent.
	Transport string
	// TLS is whether the setting "ssl" is on. The master may then demand a certificate, so nothing is sent.
	// ZeroMQ ignores the setting.
	TLS bool
	// Protocol is CurrentProtocol when it is 0. A master logs a warning each time that it refuses one.
	Protocol int
	// Timeout bounds the connecting, and then the exchange. It is two seconds when it is 0.
	Timeout time.Duration
}

// State is how far an exchange got.
type State int

// The states. Silent and Foreign are only the absence of proof: a master with another transport looks the same.
const (
	// Unreachable means that no connection was made.
	Unreachable State = iota
	// Open means that the port accepts connections, and that nothing more could be asked of it.
	Open
	// Silent means that the port accepted and then said nothing, as a frozen master's does.
	Silent
	// Foreign means that the port hung up, or said something that a master does not say.
	Foreign
	// Publisher means that the port is a ZeroMQ publisher, as a master's publish port is.
	Publisher
	// NoWorker means that the transport works and no worker took the ping: the master is starting, stuck or overloaded.
	NoWorker
	// Refused means that a master refused the version of the protocol, which is below its minimum_auth_version.
	Refused
	// Answered means that a worker of a Salt master sent the ping back.
	Answered
)

// String describes the state as evidence about a port.
func (s State) String() string {
	return [...]string{
		Unreachable: "takes no connection",
		Open:        "accepts connections",
		Silent:      "accepts connections, and then says nothing",
		Foreign:     "accepts connections, but does not answer as Salt does",
		Publisher:   "is a ZeroMQ publisher, as a master's publish port is",
		NoWorker:    "speaks Salt's transport, but no worker answers a ping",
		Refused:     `answers a ping with "bad load"`,
		Answered:    "answers Salt's ping",
	}[s]
}

// MayServe reports whether a request port in this state shows a master at work, as far as it can be asked. A port that
// is only Open is one of a transport, or with TLS, that takes no ping.
func (s State) MayServe() bool { return s == Answered || s == Refused || s == Open }

// Answer is what a port has shown of itself.
type Answer struct {
	State State
	// Transport is the one that the port was seen to speak, or "" if none was.
	Transport string
	// Err is why the state is Unreachable.
	Err error
}

// Ping sends one ping to a master's request port. If the port speaks ZeroMQ and the target names another transport,
// the answer is Foreign, with ZeroMQ as its Transport.
func Ping(ctx context.Context, target Target) Answer {
	request := ping(cmp.Or(target.Protocol, CurrentProtocol))
	return converse(ctx, target, func(p peer) Answer {
		switch transport := cmp.Or(target.Transport, ZeroMQ); {
		case transport == ZeroMQ:
			return askZeroMQ(p, request)
		case transport == TCP && !target.TLS:
			return askTCP(p, request)
		case transport == WebSocket && !target.TLS:
			return askWebSocket(p, request)
		}
		return Answer{State: Open}
	})
}

// PingPublisher examines a master's publish port. A sound one is Publisher under ZeroMQ. Under the other transports it
// is Open, because their publishers say nothing to a client that has no key.
func PingPublisher(ctx context.Context, target Target) Answer {
	if cmp.Or(target.Transport, ZeroMQ) == ZeroMQ {
		return Ping(ctx, target)
	}
	return converse(ctx, target, func(peer) Answer { return Answer{State: Open} })
}

// Identify is Ping, but where the target's transport gets no answer, it tries the others. The answer's Transport
// tells which one the master speaks. A silent port takes three times the target's timeout.
func Identify(ctx context.Context, target Target) Answer {
	first := Ping(ctx, target)
	if first.State != Silent && first.State != Foreign {
		return first
	}
	// A WebSocket master logs an error for anything but HTTP, while a TCP master only hangs up on HTTP.
	others := []string{WebSocket, TCP}
	if first.Transport == ZeroMQ {
		others = []string{ZeroMQ}
	}
	asked := cmp.Or(target.Transport, ZeroMQ)
	for _, target.Transport = range others {
		if target.Transport == asked {
			continue
		}
		if answer := Ping(ctx, target); answer.State >= Publisher {
			return answer
		}
	}
	return first
}

// peer is a connection whose first bytes can be looked at before they are read.
type peer struct {
	net.Conn
	in *bufio.Reader
}

func (p peer) Read(data []byte) (int, error) { return p.in.Read(data) }

// converse connects, and runs an exchange that the timeout or the context ends.
func converse(ctx context.Context, target Target, exchange func(peer) Answer) Answer {
	timeout := cmp.Or(target.Timeout, defaultTimeout)
	dialer := net.Dialer{Timeout: timeout}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(target.Host, strconv.Itoa(target.Port)))
	if err != nil {
		return Answer{State: Unreachable, Err: err}
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
	return exchange(peer{conn, bufio.NewReader(conn)})
}

// unrecognised is the answer of a port that failed with err before it had shown its transport.
func unrecognised(err error) Answer {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return Answer{State: Silent}
	}
	return Answer{State: Foreign}
}
