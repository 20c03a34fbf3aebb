package saltcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/masterping"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// signInIssues explains a daemon that is not signed in. link is a way to the master on which it could be, or nil.
// Accepting a key and trusting a master are decisions for a person, so none has a repair.
func (setup *Setup) signInIssues(ctx context.Context, d saltDaemon, master string, link *masterLink) []check.Issue {
	last := setup.lastSignIn(ctx, d)
	if filed, ok := setup.filedState(link); ok && !last.needsAPerson() && d.status.Running {
		last = filed
	}
	id := cmp.Or(d.config.ID(), "ID")
	found := finding.Finding{Kind: finding.MasterConnection, Severity: finding.Error, Subject: master, Evidence: []string{last.line}}
	restart := setup.serviceCommands(d.name, service.Restart)
	switch waiting := d.status.Running && link != nil; {
	case last.state == logs.KeyPending && (waiting || !knowsMaster(setup.host, d)):
		found.Severity = finding.Warning
		found.Summary = fmt.Sprintf("The key of %s is pending: the master %s has not accepted it yet", id, master)
		found.Advice = fmt.Sprintf("On the master, compare `%s` with the fingerprint that the command below prints here, "+
			"then accept the key with `%s`.",
			text.Command("salt-key", "-f", id), text.Command("salt-key", "-a", id))
		found.Commands = []string{"salt-call --local key.finger"}
	case last.state == logs.MasterTooOld:
		found.Kind = finding.UnsupportedVersion
		found.Summary = fmt.Sprintf("%s is newer than its master %s, and cannot sign in there", d.name, master)
		found.Advice = "The master sends no session key, so it is older than 3006.12, or is one of 3007.0 to 3007.3. " +
			"Upgrade the master first, or install the master's release here. Then restart the daemon, which has stopped trying."
	case last.state == logs.KeyRejected && setup.keyLeftBehind(d) != "":
		where := d.config.Where("pki_dir")
		found.Summary = fmt.Sprintf("The master %s has rejected the key of %s, and %s points pki_dir away from another key",
			master, id, where)
		found.Evidence = append(found.Evidence, "The other key is "+setup.keyLeftBehind(d))
		found.Advice = "The master probably holds that other key: compare `" + text.Command("salt-key", "-f", id) + "` there with its " +
			"fingerprint. If so, remove the setting, or move the old folder's files to " + d.config.PKIDir() + ". Then restart the daemon."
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
	case waiting:
		return setup.unexplainedWait(ctx, *link, last)
	default:
		return nil
	}
	return []check.Issue{{Finding: found}}
}

// keyLeftBehind returns the minion's key in the usual folder, if pki_dir names another folder with another key.
func (setup *Setup) keyLeftBehind(d saltDaemon) string {
	usual := readKey(setup.host, filepath.Join(d.config.Dir, "pki/minion/minion.pem"))
	if d.role != salt.Minion || !usual.differsFrom(readKey(setup.host, filepath.Join(d.config.PKIDir(), "minion.pem"))) {
		return ""
	}
	return usual.path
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

// filedState returns what this machine's own master has done with a daemon's key, if it has not accepted it. That
// shows even where the daemon's log level hides the master's answer.
func (setup *Setup) filedState(link *masterLink) (signIn, bool) {
	if link == nil || link.local == nil || link.d.config.ID() == "" || !keepsKeysInFiles(*link.local) || isOn(*link.local, "open_mode") {
		return signIn{}, false
	}
	// The master looks in the folders in this order.
	for _, folder := range []struct {
		name  string
		state cause.Kind
	}{{"minions_rejected", logs.KeyRejected}, {"minions", logs.SignedIn}, {"minions_pre", logs.KeyPending}} {
		if path := filepath.Join(acceptedKeysDir(*link.local), folder.name, link.d.config.ID()); setup.host.Exists(path) {
			return signIn{state: folder.state, line: "The master has filed the key as " + path}, folder.state != logs.SignedIn
		}
	}
	return signIn{}, false
}

// keyDeleted reports whether this machine's own master holds a connected daemon's key under no id. Settings such as
// append_domain change the id, so the keys themselves are compared.
func (setup *Setup) keyDeleted(link masterLink) bool {
	if link.local == nil || link.request.State != masterping.Answered || !keepsKeysInFiles(*link.local) || isOn(*link.local, "open_mode") {
		return false
	}
	h, dir := setup.host, filepath.Join(acceptedKeysDir(*link.local), "minions")
	if id := link.d.config.ID(); id == "" || h.Exists(filepath.Join(dir, id)) {
		return false
	}
	own := readKey(h, filepath.Join(link.d.config.PKIDir(), "minion.pub"))
	accepted, err := h.ReadDir(dir)
	return err == nil && own.public != nil && !slices.ContainsFunc(accepted, func(entry fs.DirEntry) bool {
		key := readKeyAs(h, filepath.Join(dir, entry.Name()), false)
		return key.err != nil || (key.public != nil && !key.differsFrom(own))
	})
}

// keyWithdrawn finds a daemon that is still connected to a master which no longer accepts it. The daemon learns of that
// only from the master's next job, and then keeps its connection while it waits or exits.
func (setup *Setup) keyWithdrawn(ctx context.Context, links []masterLink) []check.Issue {
	for _, link := range links {
		_, withdrawn := setup.filedState(&link)
		last := setup.lastSignIn(ctx, link.d)
		exiting := last.state == logs.KeyRejected && !isOn(link.d, "rejected_retry")
		stillAsking := last.state == logs.KeyPending && setup.keepsAsking(link.d, last.record)
		if link.subscribed && (withdrawn || (len(links) == 1 && (exiting || stillAsking))) {
			return setup.signInIssues(ctx, link.d, link.Host, &link)
		}
		if link.subscribed && setup.keyDeleted(link) {
			return []check.Issue{{Finding: finding.Finding{
				Kind: finding.MasterConnection, Severity: finding.Error, Subject: link.Host,
				Summary:  fmt.Sprintf("The master %s no longer has the key of %s, and sends it no jobs", link.Host, link.d.config.ID()),
				Advice:   "Unless it was deleted on purpose, restart the daemon, and accept the key that it offers with `salt-key`.",
				Commands: setup.serviceCommands(link.d.name, service.Restart),
			}}}
		}
	}
	return nil
}

// keepsAsking reports whether a connected daemon's last complaint of a pending key is younger than its connection. A
// minion saves its schedule once, as it first connects, so a later complaint is not from its wait to be accepted.
func (setup *Setup) keepsAsking(d saltDaemon, pending logs.Record) bool {
	schedule, err := setup.host.Stat(filepath.Join(d.config.Dir, "minion.d", "_schedule.conf"))
	if err != nil || d.role != salt.Minion || !schedule.ModTime().After(d.status.Since) {
		return false
	}
	wait, _ := strconv.Atoi(d.config.String("acceptance_wait_time"))
	logged := setup.lastLogged(d, pending)
	return logged.After(schedule.ModTime()) && time.Since(logged) < time.Duration(cmp.Or(wait, 10)+2)*time.Second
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
