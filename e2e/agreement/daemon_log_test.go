package agreement

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/explain"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/masterping/mastertest"
)

// These are what Salt 3008.2 logs for an empty minion.pem, without most of the frames, and after any failure to trust
// its master.
const (
	logOfEmptyKey = `[CRITICAL] Unexpected error while connecting to 127.0.0.1
Traceback (most recent call last):
  File "/opt/saltstack/salt/lib/python3.14/site-packages/salt/crypt.py", line 345, in __init__
ValueError: Unable to load PEM file. MalformedFraming

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "/opt/saltstack/salt/lib/python3.14/site-packages/salt/crypt.py", line 347, in __init__
salt.exceptions.InvalidKeyError: Encountered bad RSA private key
`
	logOfDistrust = "[CRITICAL] The Salt Master server's public key did not authenticate!\n"
)

// loggedFaults are faults that a minion shows in its log. The doctor and explain must both give the kind, and must both
// mention the words.
var loggedFaults = []struct {
	name, log string
	// state is what systemd says of the minion. The default is that it runs.
	state    string
	emptyKey bool
	kind     finding.Kind
	words    string
}{
	{name: "an empty minion.pem", log: logOfEmptyKey, emptyKey: true, kind: finding.Configuration, words: "empty or damaged"},
	{
		name: "an empty minion.pem that ends the minion", state: "failed", emptyKey: true,
		log:  "[CRITICAL] Unable to read key: /etc/salt/pki/minion/minion.pem; file may be corrupt\n",
		kind: finding.Configuration, words: "/etc/salt/pki/minion/minion.pem",
	},
	{
		name: "a pending key", log: "[ERROR   ] The Salt Master has cached the public key for this node\n",
		kind: finding.MasterConnection, words: "salt-key -a",
	},
	{
		name: "a rejected key", log: "[CRITICAL] The Salt Master has rejected this minion's public key!\n", state: "failed",
		kind: finding.MasterConnection, words: "salt-key -d",
	},
	{
		name: "a new master", log: "[ERROR   ] The master key has changed\n" + logOfDistrust,
		kind: finding.MasterConnection, words: "minion_master.pub",
	},
	{
		name: "a wrong fingerprint",
		log:  "[CRITICAL] The specified fingerprint:\naa\nDoes not match the authenticating master's key:\nbb\n",
		kind: finding.MasterConnection, words: "master_finger",
	},
	{
		name: "a master that does not sign",
		log: "[ERROR   ] The master did not send its public-key signature, but signature verification is enabled on the minion.\n" +
			logOfDistrust,
		kind: finding.MasterConnection, words: "removing it does not help",
	},
}

// TestTheDoctorAndExplainAgreeOnADaemonsLog gives explain a minion's log, and gives the doctor a made-up machine whose
// minion has written that log. The master is a pair of ports on loopback that answer a ping.
func TestTheDoctorAndExplainAgreeOnADaemonsLog(t *testing.T) {
	t.Parallel()
	request := mastertest.Listen(t, mastertest.ZeroMQ("ROUTER", mastertest.Echo))
	publish := mastertest.Listen(t, mastertest.ZeroMQ("PUB", ""))
	private, public := mastertest.KeyPair(t)
	for _, c := range loggedFaults {
		t.Run(c.name, func(t *testing.T) {
			contents := files{
				"etc/os-release": "ID=debian\n", "run/systemd/system/.keep": "", "usr/bin/salt-call": "#!/usr/bin/python3\n",
				"etc/salt/minion":                fmt.Sprintf("master: 127.0.0.1\nmaster_port: %d\npublish_port: %d\n", request, publish),
				"etc/salt/pki/minion/minion.pem": private, "etc/salt/pki/minion/minion.pub": public,
				"etc/salt/pki/minion/minion_master.pub": public,
				"var/log/salt/minion":                   c.log,
			}
			if c.emptyKey {
				contents["etc/salt/pki/minion/minion.pem"] = ""
			}
			h := &host.Host{Root: t.TempDir(), Env: []string{"PATH=/usr/bin"}, Runner: systemdWithMinion(cmp.Or(c.state, "active"))}
			brokenVenv{top: h.Root}.write(t, contents)
			report, err := doctor.Diagnose(t.Context(), doctor.Options{MasterOnly: true, Host: h})
			fromLog, logErr := explain.Read(strings.NewReader(c.log))
			if cmp.Or(err, logErr) != nil || len(report.Findings) == 0 || len(fromLog) == 0 {
				t.Fatalf("doctor: %+v, %v\nexplain: %+v, %v", report, err, fromLog, logErr)
			}
			for who, f := range map[string]finding.Finding{"the doctor": report.Findings[0], "explain": fromLog[0]} {
				if f.Kind != c.kind || f.Severity == finding.Info ||
					!strings.Contains(fmt.Sprint(f.Summary, f.Advice, f.Commands), c.words) {
					t.Errorf("%s does not report %s with %q:\n%+v", who, c.kind, c.words, f)
				}
			}
		})
	}
}

// systemdWithMinion answers as a systemd does that has only salt-minion, and an empty journal.
func systemdWithMinion(state string) func(context.Context, host.Cmd) host.Result {
	return func(_ context.Context, c host.Cmd) host.Result {
		if slices.Contains(c.Args, "show") && strings.Contains(strings.Join(c.Args, " "), "salt-minion") {
			return host.Result{Stdout: "LoadState=loaded\nUnitFileState=enabled\nActiveState=" + state + "\n"}
		}
		return host.Result{}
	}
}
