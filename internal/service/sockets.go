package service

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/host"
)

// Socket is a TCP socket that listens, or is connected.
type Socket struct {
	Local netip.AddrPort
	// Remote is not valid for a socket that listens.
	Remote netip.AddrPort

	// Linux tells only the inode, and FreeBSD the process.
	inode   string
	pid     int
	command string
}

// Sockets lists the machine's TCP sockets without touching any of them.
func Sockets(ctx context.Context, h *host.Host, goos string) []Socket {
	if goos == "freebsd" {
		result, _ := query(ctx, h, "sockstat", "-46", "-q", "-s", "-P", "tcp")
		return parseSockstat(result.Stdout)
	}
	return parseProcNet(procText(h, "/proc/net/tcp") + procText(h, "/proc/net/tcp6"))
}

// Holder returns a process that has the socket open, and its command line. The
// pid is 0 when it cannot be seen, as another user's cannot without root.
func (s Socket) Holder(h *host.Host) (pid int, command string) {
	if s.inode == "" {
		return s.pid, s.command
	}
	for _, fd := range h.Glob("/proc/[0-9]*/fd/*") {
		if h.Readlink(fd) == "socket:["+s.inode+"]" {
			pid, _ = strconv.Atoi(strings.Split(fd, "/")[2])
			return pid, strings.TrimSpace(strings.Join(procList(h, pid, "cmdline"), " "))
		}
	}
	return 0, ""
}

// parseProcNet reads lines of "sl local remote state … inode". See proc_net(5).
func parseProcNet(table string) []Socket {
	const established, listening = "01", "0A"
	var sockets []Socket
	for line := range strings.Lines(table) {
		f := strings.Fields(line)
		if len(f) < 10 || (f[3] != established && f[3] != listening) {
			continue
		}
		s := Socket{Local: hexAddress(f[1]), inode: f[9]}
		if f[3] == established {
			s.Remote = hexAddress(f[2])
		}
		sockets = append(sockets, s)
	}
	return sockets
}

// hexAddress reads an address that is printed as 32-bit words in the CPU's byte order.
func hexAddress(s string) netip.AddrPort {
	address, portText, _ := strings.Cut(s, ":")
	raw, _ := hex.DecodeString(address)
	for word := range slices.Chunk(raw[:len(raw)&^3], 4) {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	ip, _ := netip.AddrFromSlice(raw)
	port, _ := strconv.ParseUint(portText, 16, 16)
	return netip.AddrPortFrom(ip.Unmap(), uint16(port))
}

// parseSockstat reads lines of "user command pid fd protocol local foreign … state".
func parseSockstat(table string) []Socket {
	var sockets []Socket
	for line := range strings.Lines(table) {
		f := strings.Fields(line)
		if len(f) < 8 || (f[len(f)-1] != "ESTABLISHED" && f[len(f)-1] != "LISTEN") {
			continue
		}
		s := Socket{Local: sockstatAddress(f[5]), command: f[1]}
		s.pid, _ = strconv.Atoi(f[2])
		if f[len(f)-1] == "ESTABLISHED" {
			s.Remote = sockstatAddress(f[6])
		}
		sockets = append(sockets, s)
	}
	return sockets
}

// sockstatAddress reads "*:4505", "10.0.0.1:4505" and "::1:4505".
func sockstatAddress(s string) netip.AddrPort {
	at := strings.LastIndex(s, ":")
	ip, err := netip.ParseAddr(strings.Trim(s[:max(at, 0)], "[]"))
	if err != nil {
		ip = netip.IPv4Unspecified()
	}
	port, _ := strconv.ParseUint(s[at+1:], 10, 16)
	return netip.AddrPortFrom(ip.Unmap(), uint16(port))
}
