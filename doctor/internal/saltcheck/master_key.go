package saltcheck

import (
	"cmp"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// keyIssues explains a minion that is not connected. Accepting a key and
// trusting a master are decisions for a person, so none has a repair.
func keyIssues(ctx context.Context, setup *Setup, d saltDaemon, master string, reachable bool) []check.Issue {
	last := readSignIn(ctx, setup, d)
	id := cmp.Or(d.config.ID(), "ID")
	found := finding.Finding{Kind: finding.MasterConnection, Severity: finding.Error, Subject: master, Evidence: []string{last.line}}
	restart := setup.serviceCommands(d.name, service.Restart)
	switch waiting := d.status.Running && reachable; {
	case last.state == logs.KeyPending && (waiting || !knowsMaster(setup.host, d)):
		found.Severity = finding.Warning
		found.Summary = fmt.Sprintf("The key of %s is pending: the master %s has not accepted it yet", id, master)
		found.Advice = fmt.Sprintf("On the master, compare `%s` with the fingerprint that the command below prints here, "+
			"then accept the key with `%s`.",
			text.Command("salt-key", "-f", id), text.Command("salt-key", "-a", id))
		found.Commands = []string{"salt-call --local key.finger"}
	case last.state == logs.KeyUnusable:
		found = last.damagedKey
	case last.state == logs.KeyRejected:
		found.Summary = fmt.Sprintf("The master %s has rejected the key of %s", master, id)
		found.Advice = fmt.Sprintf("Either somebody rejected it, or the master holds another key under this id: "+
			"`salt-key -L` on the master shows which. "+
			"If this machine is the real %s, run `%s` there, restart the daemon here, and accept its key.",
			id, text.Command("salt-key", "-d", id))
		found.Commands = restart
	case last.state == logs.MasterKeyChanged:
		stored := masterKeyFile(d)
		found.Summary = fmt.Sprintf("The key of the master %s has changed, so %s does not trust it", master, d.name)
		found.Evidence = append(found.Evidence, "The key that it trusts is in "+stored)
		found.Advice = "That is right after a master was rebuilt, but it is also what an impostor looks like. " +
			"Only when you know that the master at this address is yours, set the old key aside and restart."
		found.Commands = append([]string{text.Command("mv", stored, stored+".old")}, restart...)
	case last.state == logs.MasterFingerprintWrong:
		found.Summary = fmt.Sprintf("The key of the master %s does not match master_finger", master)
		found.Advice = "Compare the setting with master.pub in `salt-key -F master` on the real master. " +
			"If they agree, this address leads to another master."
	case last.distrustsMaster():
		found.Summary, found.Advice = distrust(last.state, d, master)
	case waiting && last.state != logs.SignedIn:
		found.Severity, found.Evidence = finding.Info, nil
		found.Summary = fmt.Sprintf("The master %s answers, but %s has not signed in yet", master, d.name)
		found.Advice = "That takes some seconds after a start. If it lasts, look for " + id +
			" in `salt-key -L` on the master, and read the master's log."
	default:
		return nil
	}
	return []check.Issue{{Finding: found}}
}

// distrust explains a minion that does not trust its master, although the log does not say that the master's key has
// changed. Each case is also what an impostor looks like, and dropping the stored key mends none, so there is no command.
func distrust(state cause.Kind, d saltDaemon, master string) (summary, advice string) {
	const keep = " Keep the stored key of the master: removing it does not help."
	switch state {
	case logs.MasterDoesNotSign:
		return fmt.Sprintf("%s sets verify_master_pubkey_sign, and the master %s does not sign its key", d.name, master),
			"Set `master_sign_pubkey: True` on the master, and copy its master_sign.pub into " + d.config.PKIDir() +
				". If your master does sign, this address leads to another one. " +
				"If it was never meant to, turn the setting off here." + keep
	case logs.MasterSignsUnasked:
		return fmt.Sprintf("The master %s signs its key, and %s does not set verify_master_pubkey_sign", master, d.name),
			"Set `verify_master_pubkey_sign: True` here, and copy the master's master_sign.pub into " + d.config.PKIDir() + "." + keep
	case logs.MasterSignatureUnverified:
		return fmt.Sprintf("%s cannot verify the signature on the key of the master %s", d.name, master),
			"Compare master_sign.pub in " + d.config.PKIDir() + " with the one on your master: it is missing or out of date. " +
				"If they agree, this address leads to another master." + keep
	}
	return fmt.Sprintf("%s does not trust the master %s, and its log does not say why", d.name, master),
		"Run `" + d.name + " -l debug`, and read the lines above this one. " +
			"Keep the stored key of the master until you know that it has changed."
}

// damagedKey returns the finding for a record which says that Salt cannot read a key. Salt 3008 does not say which, so
// this looks for the file that holds no key. It returns false if there is none, because the key was then restored or
// moved aside after the record was written.
func damagedKey(h *host.Host, d saltDaemon, record logs.Record) (finding.Finding, bool) {
	if record.Finding == nil {
		return finding.Finding{}, false
	}
	found := *record.Finding
	files := []string{filepath.Join(d.config.PKIDir(), "minion.pem"), masterKeyFile(d)}
	if record.Cause.Path != "" {
		files = []string{record.Cause.Path}
	}
	for _, file := range files {
		data, err := h.ReadStart(file, 64<<10)
		if errors.Is(err, fs.ErrPermission) {
			// This user cannot check the file, so the log is all that there is to go by.
			return found, true
		}
		if key, _ := pem.Decode(data); err == nil && key == nil {
			found.Subject, found.Summary = file, d.name+" cannot read the key in "+file
			found.Commands = []string{text.Command("ls", "-l", file)}
			return found, true
		}
	}
	return finding.Finding{}, false
}

func masterKeyFile(d saltDaemon) string {
	name := "minion_master.pub"
	if d.role == salt.Syndic {
		name = "syndic_master.pub"
	}
	return filepath.Join(d.config.PKIDir(), name)
}

// knowsMaster reports whether the minion may have been accepted before. A minion stores the master's key when it is
// accepted.
func knowsMaster(h *host.Host, d saltDaemon) bool {
	_, err := h.Stat(masterKeyFile(d))
	return !errors.Is(err, fs.ErrNotExist)
}
