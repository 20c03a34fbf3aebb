package masterping

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tinylib/msgp/msgp"
	"golang.org/x/net/websocket"

	"github.com/saltup/saltup/internal/masterping/mastertest"
)

func local(port int, transport string) Target {
	return Target{Host: "127.0.0.1", Port: port, Transport: transport, Timeout: 300 * time.Millisecond}
}

func says(text string) func(net.Conn) {
	return func(conn net.Conn) {
		_, _ = io.WriteString(conn, text)
		mastertest.Silent(conn)
	}
}

func TestPingTellsHowFarAPortGets(t *testing.T) {
	signature := "\xff\x00\x00\x00\x00\x00\x00\x00\x01\x7f"
	for name, c := range map[string]struct {
		serve     func(net.Conn)
		transport string
		want      Answer
	}{
		"a master":             {mastertest.ZeroMQ("ROUTER", mastertest.Echo), "", Answer{State: Answered, Transport: ZeroMQ}},
		"a refusal":            {mastertest.ZeroMQ("ROUTER", mastertest.BadLoad), "", Answer{State: Refused, Transport: ZeroMQ}},
		"no worker":            {mastertest.ZeroMQ("ROUTER", ""), "", Answer{State: NoWorker, Transport: ZeroMQ}},
		"a pool is not ready":  {mastertest.ZeroMQ("ROUTER", "\x81\xa5error\xa1x"), "", Answer{State: NoWorker, Transport: ZeroMQ}},
		"a publisher":          {mastertest.ZeroMQ("PUB", ""), "", Answer{State: Publisher, Transport: ZeroMQ}},
		"another ZeroMQ reply": {mastertest.ZeroMQ("REP", "hello"), "", Answer{State: Foreign, Transport: ZeroMQ}},
		"another socket type":  {mastertest.ZeroMQ("PUSH", ""), "", Answer{State: Foreign, Transport: ZeroMQ}},
		"an endless frame": {
			says(signature + strings.Repeat("\x00", 54) + "\x06" + strings.Repeat("\xff", 8)), "",
			Answer{State: Foreign, Transport: ZeroMQ},
		},
		"silence":              {mastertest.Silent, "", Answer{State: Silent}},
		"a hang-up":            {func(net.Conn) {}, "", Answer{State: Foreign}},
		"sshd":                 {says("SSH-2.0-OpenSSH\r\n"), "", Answer{State: Foreign}},
		"sshd, over tcp":       {says("SSH-2.0-OpenSSH\r\n"), TCP, Answer{State: Foreign}},
		"a tcp master":         {mastertest.TCP(mastertest.Echo), TCP, Answer{State: Answered, Transport: TCP}},
		"a refusal, over tcp":  {mastertest.TCP(mastertest.BadLoad), TCP, Answer{State: Refused, Transport: TCP}},
		"ZeroMQ, over tcp":     {says(signature), TCP, Answer{State: Foreign, Transport: ZeroMQ}},
		"ZeroMQ, over ws":      {says(signature), WebSocket, Answer{State: Foreign, Transport: ZeroMQ}},
		"an unknown transport": {mastertest.Silent, "carrier-pigeon", Answer{State: Open}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			target := local(mastertest.Listen(t, c.serve), c.transport)
			if c.want.State != Silent && c.want.State != NoWorker && c.transport != WebSocket {
				target.Timeout = time.Minute
			}
			if got := Ping(t.Context(), target); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestPingReportsAClosedPort(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	got := Ping(t.Context(), local(closed.Listener.Addr().(*net.TCPAddr).Port, ""))
	if got.State != Unreachable || !errors.Is(got.Err, syscall.ECONNREFUSED) {
		t.Errorf("got %+v", got)
	}
}

func TestIdentifyFindsTheTransport(t *testing.T) {
	sockets := httptest.NewServer(websocket.Handler(func(conn *websocket.Conn) {
		var request []byte
		if websocket.Message.Receive(conn, &request) == nil {
			_ = websocket.Message.Send(conn, msgp.Locate("load", request))
		}
	}))
	defer sockets.Close()
	for speaks, port := range map[string]int{
		ZeroMQ:    mastertest.Listen(t, mastertest.ZeroMQ("ROUTER", mastertest.Echo)),
		TCP:       mastertest.Listen(t, mastertest.TCP(mastertest.Echo)),
		WebSocket: sockets.Listener.Addr().(*net.TCPAddr).Port,
	} {
		for _, asked := range []string{ZeroMQ, TCP, WebSocket} {
			if got := Identify(t.Context(), local(port, asked)); got != (Answer{State: Answered, Transport: speaks}) {
				t.Errorf("a %s master, asked over %s: %+v", speaks, asked, got)
			}
		}
	}
}

func TestThePingHoldsNoKeyOrID(t *testing.T) {
	var request bytes.Buffer
	if _, err := msgp.UnmarshalAsJSON(&request, ping(2)); err != nil {
		t.Fatal(err)
	}
	if want := `{"enc":"clear","load":{"cmd":"ping"},"version":2}`; request.String() != want {
		t.Errorf("got %s, want %s", &request, want)
	}
}
