// Package mastertest opens ports on loopback that answer a ping as a Salt master's do, or fail to, and makes keys, for tests.
package mastertest

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"testing"
)

// Replies of a master, as msgpack.
const (
	Echo    = "\x81\xa3cmd\xa4ping"
	BadLoad = "\xa8bad load"
)

// Listen has serve handle each connection to a new port, and returns the port. It is closed when the test ends.
func Listen(t testing.TB, serve func(net.Conn)) int {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

// Silent accepts, and says nothing.
func Silent(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

// ZeroMQ plays a socket of a type, such as ROUTER or PUB. It gives reply to a request, or no answer if that is "".
func ZeroMQ(socketType, reply string) func(net.Conn) {
	return func(conn net.Conn) {
		greeting := make([]byte, 64)
		copy(greeting, "\xff\x00\x00\x00\x00\x00\x00\x00\x01\x7f\x03\x01NULL")
		ready := "\x05READY\x0bSocket-Type\x00\x00\x00" + withLength(socketType) + "\x08Identity\x00\x00\x00\x00"
		_, _ = io.WriteString(conn, string(greeting)+"\x04"+withLength(ready))
		if reply != "" && awaits(conn, "\xa7version") {
			_, _ = io.WriteString(conn, "\x01\x00\x00"+withLength(reply))
		}
		Silent(conn)
	}
}

// TCP plays the request port of Salt's transport "tcp", which hangs up on anything but a map of two entries.
func TCP(reply string) func(net.Conn) {
	return func(conn net.Conn) {
		first := []byte{0}
		if _, _ = conn.Read(first); first[0] == 0x82 && awaits(conn, "\xa7version") {
			_, _ = io.WriteString(conn, "\x82\xa4head\x80\xa4body"+reply)
			Silent(conn)
		}
	}
}

// KeyPair returns a new RSA key and its public half, as Salt writes them.
func KeyPair(t testing.TB) (private, public string) {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	der, _ := x509.MarshalPKIXPublicKey(&key.PublicKey)
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

func withLength(s string) string { return string([]byte{byte(len(s))}) + s }

// awaits reads until the client has sent marker.
func awaits(conn net.Conn, marker string) bool {
	var received []byte
	for chunk := make([]byte, 512); !bytes.Contains(received, []byte(marker)); {
		n, err := conn.Read(chunk)
		if err != nil {
			return false
		}
		received = append(received, chunk[:n]...)
	}
	return true
}
