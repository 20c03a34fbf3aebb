package daemon

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
)

// scene is a Linux machine on which process 7 is a daemon, and process 8 is its child.
type scene struct {
	config, log, title, thread string
	// held are the child's sockets, and foreign are another program's. Each is "STATE ADDRESS".
	held, foreign []string
}

func put(t *testing.T, h *host.Host, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(h.Path(path)), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(h.Path(path), []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func procAddress(address string) string {
	parsed := netip.MustParseAddrPort(address)
	return fmt.Sprintf("%08X:%04X", binary.NativeEndian.Uint32(parsed.Addr().AsSlice()), parsed.Port())
}

// write puts the scene on a machine. It may be called again, to move on to a later scene.
func (s scene) write(t *testing.T, h *host.Host, role string) {
	t.Helper()
	put(t, h, "/etc/salt/"+salt.RoleNamed(role).ConfigRole, s.config)
	put(t, h, "/var/log/salt/"+role, s.log)
	put(t, h, "/proc/7/stat", "7 (python3) S 1 7")
	put(t, h, "/proc/8/stat", "8 (a) b) S 7 7")
	put(t, h, "/proc/8/cmdline", "python3 /usr/bin/salt-minion "+s.title)
	put(t, h, "/proc/8/task/9/comm", s.thread+"\n")
	put(t, h, "/proc/8/fd/0", "")
	table := ""
	for i, socket := range append(s.held, s.foreign...) {
		state, address, _ := strings.Cut(socket, " ")
		local, remote := procAddress(fmt.Sprint("10.0.0.9:", 50000+i)), procAddress(address)
		if state == "listen" {
			local, remote = remote, procAddress("0.0.0.0:0")
		}
		code := map[string]string{"open": "01", "knock": "02", "listen": "0A"}[state]
		table += fmt.Sprintf("%d: %s %s %s 0:0 0:0 0 0 0 %d\n", i, local, remote, code, 100+i)
		if i < len(s.held) {
			_ = os.Symlink(fmt.Sprintf("socket:[%d]", 100+i), h.LinkPath(fmt.Sprint("/proc/8/fd/", 10+i)))
		}
	}
	put(t, h, "/proc/net/tcp", table)
}

func (s scene) observe(t *testing.T, role string) Observation {
	h := host.New(t.TempDir())
	s.write(t, h, role)
	return Observe(t.Context(), h, service.For(h, "none"), salt.Unit{Role: role}, service.Status{Running: true, PID: 7})
}

const (
	oneMaster = "master: 10.0.0.1\n"
	request   = "open 10.0.0.1:4506"
	publish   = "open 10.0.0.1:4505"

	// These lines are as Salt 3008.2 wrote them.
	tag        = "2026-12-25 13:28:11,399 [salt.minion      :1497][ERROR   ][8] "
	bringingUp = tag + "Error while bringing up minion for multi-master. Is master at 10.0.0.1 responding? The error message was "
	cutKey     = bringingUp + "Encountered bad RSA private key\n"
	timedOut   = bringingUp + "Unable to sign_in to master: Attempt to authenticate with the salt master failed with timeout error\n"
	pending    = tag + "The Salt Master has cached the public key for this node, this salt minion will wait for 10 seconds\n"
	lostTask   = tag + "Task exception was never retrieved\n" +
		"future: <Task finished name='Task-7' coro=<AsyncAuth._authenticate() done, defined at /salt/crypt.py:1065>\n" +
		"Traceback (most recent call last):\n  File \"/salt/transport/zeromq.py\", line 9, in send\n" +
		"TypeError: unsupported operand type(s) for +: 'float' and 'str'\n"
)

func TestTheStageOfADaemon(t *testing.T) {
	const loop, moved = "MultiMinionProcessManager MinionProcessManager", "open 10.0.0.1:4605"
	const fixed, api = oneMaster + "publish_port: 4505", "rest_tornado: {port: 80}"
	both, web := []string{"listen 0.0.0.0:4505", "listen 0.0.0.0:4506"}, []string{"listen 0.0.0.0:80"}
	tcpRefused := "[WARNING ] TCP Message Client encountered an exception while connecting to 10.0.0.1:4506: StreamClosedError()\n"
	for name, c := range map[string]struct {
		role string
		scene
		want Stage
	}{
		"a grain hangs":              {salt.Minion, scene{config: oneMaster, title: "MainProcess"}, Started},
		"no key is loaded yet":       {salt.Minion, scene{config: oneMaster, title: loop}, Started},
		"the master refuses":         {salt.Minion, scene{config: oneMaster, thread: "ZMQbg/IO/0"}, SigningIn},
		"a firewall drops":           {salt.Minion, scene{config: oneMaster, held: []string{"knock 10.0.0.1:4506"}}, SigningIn},
		"the master refuses tcp":     {salt.Minion, scene{config: oneMaster, log: tcpRefused}, SigningIn},
		"the key is pending":         {salt.Minion, scene{config: oneMaster, held: []string{request}}, SigningIn},
		"the publish port is closed": {salt.Minion, scene{config: oneMaster, held: []string{request, "knock 10.0.0.1:4505"}}, SigningIn},
		"signed in":                  {salt.Minion, scene{config: oneMaster, held: []string{request, publish}}, Working},
		"to the default name":        {salt.Minion, scene{held: []string{publish}}, Working},
		"to one of two":              {salt.Minion, scene{config: "master: [10.0.0.2, 10.0.0.1]", held: []string{publish}}, Working},
		"at an announced port":       {salt.Minion, scene{config: oneMaster, held: []string{request, moved}}, Working},
		"there, before 3006":         {salt.Minion, scene{config: oneMaster, held: []string{moved}}, Working},
		"a port that is not its own": {salt.Minion, scene{config: fixed, held: []string{request, moved}}, SigningIn},
		"a grain's own connection":   {salt.Minion, scene{config: oneMaster, held: []string{"open 10.0.0.7:443"}}, Started},
		"another minion signed in":   {salt.Minion, scene{config: oneMaster, foreign: []string{request, publish}}, Started},
		"masterless, starting":       {salt.Minion, scene{config: "master_type: disable", title: "MainProcess"}, Started},
		"masterless, started":        {salt.Minion, scene{config: "master_type: disable", title: loop}, Working},
		"a syndic":                   {salt.Syndic, scene{config: "syndic_master: 10.0.0.1", held: []string{publish}}, Working},
		"a master with one port":     {salt.Master, scene{held: both[:1], foreign: both[1:]}, Started},
		"a master with both":         {salt.Master, scene{held: both}, Working},
		"an API whose port is held":  {salt.API, scene{config: api, foreign: web}, Started},
		"an API that listens":        {salt.API, scene{config: api, held: web}, Working},
	} {
		if got := c.observe(t, c.role); got.Stage != c.want {
			t.Errorf("%s: the stage is %d, want %d", name, got.Stage, c.want)
		}
	}
}

func TestWhichRecordsAreFatal(t *testing.T) {
	for name, c := range map[string]struct {
		scene
		want string
	}{
		"a cut key":               {scene{log: cutKey}, "bad RSA private key"},
		"a sign-in that crashed":  {scene{log: lostTask, held: []string{request}}, "TypeError"},
		"a key that was put back": {scene{log: cutKey, held: []string{publish}}, ""},
		"salt-call's error":       {scene{log: strings.Replace(lostTask, "[8]", "[55]", 1)}, ""},
		"a master that is down":   {scene{log: timedOut}, ""},
		"a pending key":           {scene{log: pending}, ""},
	} {
		record, fatal := c.observe(t, salt.Minion).Fatal()
		if fatal != (c.want != "") || !strings.Contains(record.Line, c.want) {
			t.Errorf("%s: got %v with %q, want %q", name, fatal, record.Line, c.want)
		}
	}
	if answer, _ := (scene{log: pending + timedOut}).observe(t, salt.Minion).LastAnswer(); answer.Cause.Kind != logs.KeyPending {
		t.Errorf("the last answer is %+v, want the pending key", answer)
	}
}

func TestAMinionIsObservedOnFreeBSD(t *testing.T) {
	h, sockets := host.New(t.TempDir()), "root sshd 3 4 tcp4 10.0.0.9:50000 10.0.0.1:4505 ESTABLISHED\n"
	put(t, h, "/usr/local/etc/salt/minion", oneMaster)
	h.Runner = func(_ context.Context, cmd host.Cmd) host.Result {
		return host.Result{Stdout: map[string]string{
			"-axww":  "  3   1 0 0 900 Ss sshd\n  7   1 0 0 60 S  /usr/local/bin/python3.11 /usr/local/bin/salt-minion -d\n",
			"-axwwH": "  3 \n  7 \n  7 ZMQbg/Reaper\n", "-46": sockets,
		}[cmd.Args[1]]}
	}
	observe := func() Observation {
		status := service.Status{Running: true, PID: 7, Since: time.Now().Add(-time.Minute)}
		return Observe(t.Context(), h, service.For(h, "rc.d"), salt.Unit{Role: salt.Minion}, status)
	}
	if o := observe(); o.Stage != SigningIn || len(o.Processes) != 1 || o.Age() < time.Minute {
		t.Errorf("before its master answers, got %+v", o)
	}
	sockets += "root python3.11 7 21 tcp4 10.0.0.9:50001 10.0.0.1:4505 ESTABLISHED\n"
	if o := observe(); !o.SignedIn() {
		t.Errorf("with a connection to the publish port, got %+v", o)
	}
}
