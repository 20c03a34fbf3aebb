package masterping

import (
	"bytes"
	"io"
	"net/url"

	"github.com/tinylib/msgp/msgp"
	"golang.org/x/net/websocket"
)

// askTCP speaks Salt's transport "tcp", which wraps each message in a head and a body (salt/transport/frame.py).
// That transport has no greeting, so a master without a worker cannot be told from a silent port.
func askTCP(p peer, request []byte) Answer {
	framed := msgp.AppendMapHeader(msgp.AppendString(msgp.AppendMapHeader(nil, 2), "head"), 0)
	if _, err := p.Write(append(msgp.AppendString(framed, "body"), request...)); err != nil {
		return unrecognised(err)
	}
	if greeted, err := greetsAsZeroMQ(p); greeted {
		return Answer{State: Foreign, Transport: ZeroMQ}
	} else if err != nil {
		return unrecognised(err)
	}
	var reply bytes.Buffer
	_, err := msgp.NewReader(io.LimitReader(p, maxMessage)).CopyNext(&reply)
	body := msgp.Locate("body", reply.Bytes())
	if err != nil || len(body) == 0 {
		return Answer{State: Foreign}
	}
	return Answer{State: judge(body, nil), Transport: TCP}
}

// askWebSocket speaks Salt's transport "ws", in which each message is one binary frame (salt/transport/ws.py).
func askWebSocket(p peer, request []byte) Answer {
	address := p.RemoteAddr().String()
	var received bytes.Buffer
	socket, err := websocket.NewClient(&websocket.Config{
		Location: &url.URL{Scheme: "ws", Host: address, Path: "/ws"},
		Origin:   &url.URL{Scheme: "http", Host: address},
		Version:  websocket.ProtocolVersionHybi13,
	}, struct {
		io.Reader
		io.WriteCloser
	}{io.TeeReader(io.LimitReader(p, maxMessage), &received), p})
	switch {
	case isSignature(received.Bytes()):
		return Answer{State: Foreign, Transport: ZeroMQ}
	case err != nil:
		return unrecognised(err)
	}
	defer socket.Close()
	var reply []byte
	if err = websocket.Message.Send(socket, request); err == nil {
		err = websocket.Message.Receive(socket, &reply)
	}
	return Answer{State: judge(reply, err), Transport: WebSocket}
}
