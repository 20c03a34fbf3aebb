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
	// In these three, the master and the minion disagree about the signature on the master's key.
	masterDoesNotSign
	masterSignsUnasked
	masterSignatureUnproved
	// masterNotTrusted is what Salt logs after each failure to trust the master, whatever the cause.
	masterNotTrusted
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
	{"master did not send its public-key signature", masterDoesNotSign},
	{"signature verification is not enabled on the minion", masterSignsUnasked},
	{"but signature verification failed", masterSignatureUnproved},
	{"masters public could not be verified", masterSignatureUnproved},
	{"public key did not authenticate", masterNotTrusted},
	{"invalid master key", masterNotTrusted},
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
	var found signIn
	stoppedSince := false
	for _, line := range slices.Backward(lines) {
		state := keyStateOf(line)
		if found.state == keyUnknown {
			stoppedSince = stoppedSince || strings.Contains(line, stopMessage)
		} else if strings.Contains(line, stopMessage) || (state != keyUnknown && state < masterKeyChanged) {
			break
		}
		if state != keyUnknown {
			found = signIn{state, line}
		}
		// The cause of a failure to trust the master stands above Salt's general complaint.
		if found.state != keyUnknown && found.state != masterNotTrusted {
			break
		}
	}
	switch {
	// Removing the old key is the cure, so the complaint is out of date.
	case found.state == masterKeyChanged && !knowsMaster(f, d):
		return signIn{}
	// With no time of the last start, the lines may span a run that went well.
	case found.refused() && stoppedSince && d.Since.IsZero():
		return signIn{}
	}
	return found
}

func keyStateOf(line string) keyState {
	line = strings.ToLower(line)
	for _, message := range keyMessages {
		if strings.Contains(line, message.text) {
			return message.state
		}
	}
	return keyUnknown
}

// distrust explains a minion that does not trust its master, although the log does not say that the master's key has
// changed. Each case is also what an impostor looks like, and dropping the stored key mends none, so there is no command.
func distrust(state keyState, d saltDaemon, master string) (summary, advice string) {
	const keep = " Keep the stored key of the master: removing it does not help."
	switch state {
	case masterDoesNotSign:
		return fmt.Sprintf("%s sets verify_master_pubkey_sign, and the master %s does not sign its key", d.name, master),
			"Set `master_sign_pubkey: True` on the master, and copy its master_sign.pub into " + d.config.PKIDir() +
				". If your master does sign, this address leads to another one. If it was never meant to, turn the setting off here." + keep
	case masterSignsUnasked:
		return fmt.Sprintf("The master %s signs its key, and %s does not set verify_master_pubkey_sign", master, d.name),
			"Set `verify_master_pubkey_sign: True` here, and copy the master's master_sign.pub into " + d.config.PKIDir() + "." + keep
	case masterSignatureUnproved:
		return fmt.Sprintf("%s cannot verify the signature on the key of the master %s", d.name, master),
			"Compare master_sign.pub in " + d.config.PKIDir() + " with the one on your master: it is missing or out of date. " +
				"If they agree, this address leads to another master." + keep
	}
	return fmt.Sprintf("%s does not trust the master %s, and its log does not say why", d.name, master),
		"Run `" + d.name + " -l debug`, and read the lines above this one. " +
			"Keep the stored key of the master until you know that it has changed."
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
	case verdict.state >= masterDoesNotSign:
		found.Summary, found.Advice = distrust(verdict.state, d, master)
	case waiting && verdict.state != keyAccepted:
		found.Severity, found.Evidence = Info, nil
		found.Summary = fmt.Sprintf("The master %s answers, but %s has not signed in yet", master, d.name)
		found.Advice = "That takes some seconds after a start. If it lasts, look for " + id + " in `salt-key -L` on the master, and read the master's log."
	default:
		return nil
	}
	return []fault{{Finding: found}}
}
