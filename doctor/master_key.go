package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// keyState is what came of a minion's last attempt to sign in.
type keyState int

const (
	keyUnknown keyState = iota
	keyAccepted
	keyPending
	// keyRejected is also a key that is denied, because its id has another one.
	keyRejected
	masterKeyChanged
	masterFingerWrong
)

// keyMessages are from salt/crypt.py and salt/minion.py, in lower case.
var keyMessages = []struct {
	text  string
	state keyState
}{
	{"ready to receive requests", keyAccepted},
	{"has cached the public key", keyPending},
	{"has rejected this minion's public key", keyRejected},
	{"master key has changed", masterKeyChanged},
	{"public key did not authenticate", masterKeyChanged},
	{"invalid master key", masterKeyChanged},
	{"does not match the authenticating master's key", masterFingerWrong},
}

// signIn is a state, and the daemon's line that shows it.
type signIn struct {
	state keyState
	line  string
}

func (s signIn) refused() bool { return s.state >= keyRejected }

// keyVerdict reads the daemon's last word on its key. Success is not logged at
// the usual level, so the caller must rule out a minion that is connected.
func keyVerdict(f *facts, d saltDaemon, lines []string) signIn {
	stoppedSince := false
	for _, line := range slices.Backward(lines) {
		stoppedSince = stoppedSince || strings.Contains(line, stopMessage)
		for _, message := range keyMessages {
			if !strings.Contains(strings.ToLower(line), message.text) {
				continue
			}
			// Removing the old key is the cure, so the complaint is out of date.
			if message.state == masterKeyChanged && !knowsMaster(f, d) {
				return signIn{}
			}
			// With no time of the last start, the lines may span a run that went well.
			if found := (signIn{message.state, line}); !found.refused() || !stoppedSince || !d.Since.IsZero() {
				return found
			}
			return signIn{}
		}
	}
	return signIn{}
}

func masterKeyFile(d saltDaemon) string {
	name := "minion_master.pub"
	if d.role == "syndic" {
		name = "syndic_master.pub"
	}
	return filepath.Join(d.config.PKIDir(), name)
}

// knowsMaster reports whether the minion may have been accepted once, which is
// when it stores the master's key.
func knowsMaster(f *facts, d saltDaemon) bool {
	_, err := f.host.Stat(masterKeyFile(d))
	return !errors.Is(err, fs.ErrNotExist)
}

// keyFaults explains a minion that is not connected. Accepting a key and
// trusting a master are decisions for a person, so none has a repair.
func keyFaults(ctx context.Context, f *facts, d saltDaemon, master string, reachable bool) []fault {
	verdict := keyVerdict(f, d, f.services.LastLines(ctx, d.name, lookBack))
	if verdict.state == keyUnknown {
		// The journal has only what the daemon also writes to its console.
		verdict = keyVerdict(f, d, service.LogLines(f.host, d.Status, f.platform.OS, d.name, lookBack))
	}
	id := cmp.Or(d.config.ID(), "ID")
	found := Finding{Kind: MasterConnection, Severity: Error, Subject: master, Evidence: []string{verdict.line}}
	restart := f.serviceCommands(d.name, service.Restart)
	switch waiting := d.Running && reachable; {
	case verdict.state == keyPending && (waiting || !knowsMaster(f, d)):
		found.Severity = Warning
		found.Summary = fmt.Sprintf("The key of %s is pending: the master %s has not accepted it yet", id, master)
		found.Advice = fmt.Sprintf("On the master, compare `%s` with the fingerprint that the command below prints here, then accept the key with `%s`.",
			text.Command("salt-key", "-f", id), text.Command("salt-key", "-a", id))
		found.Commands = []string{"salt-call --local key.finger"}
	case verdict.state == keyRejected:
		found.Summary = fmt.Sprintf("The master %s has rejected the key of %s", master, id)
		found.Advice = fmt.Sprintf("Either somebody rejected it, or the master holds another key under this id: `salt-key -L` on the master shows which. If this machine is the real %s, run `%s` there, restart the daemon here, and accept its key.",
			id, text.Command("salt-key", "-d", id))
		found.Commands = restart
	case verdict.state == masterKeyChanged:
		stored := masterKeyFile(d)
		found.Summary = fmt.Sprintf("The key of the master %s has changed, so %s does not trust it", master, d.name)
		found.Evidence = append(found.Evidence, "The key that it trusts is in "+stored)
		found.Advice = "That is right after a master was rebuilt, but it is also what an impostor looks like. Only when you know that the master at this address is yours, set the old key aside and restart."
		found.Commands = append([]string{text.Command("mv", stored, stored+".old")}, restart...)
	case verdict.state == masterFingerWrong:
		found.Summary = fmt.Sprintf("The key of the master %s does not match master_finger", master)
		found.Advice = "Compare the setting with master.pub in `salt-key -F master` on the real master. If they agree, this address leads to another master."
	case waiting && verdict.state != keyAccepted:
		found.Severity, found.Evidence = Info, nil
		found.Summary = fmt.Sprintf("The master %s answers, but %s has not signed in yet", master, d.name)
		found.Advice = "That takes some seconds after a start. If it lasts, look for " + id + " in `salt-key -L` on the master, and read the master's log."
	default:
		return nil
	}
	return []fault{{Finding: found}}
}
