package saltcheck

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// The doctor reads the key files itself, because Salt's messages about them mislead. A minion does not say which file
// it could not read, a 3008 master names a path where there is no key, and a minion whose two files are no pair blames
// its master.

// CheckKeys finds key files that their daemon cannot use.
func (setup *Setup) CheckKeys(ctx context.Context) (issues []check.Issue, skipped error) {
	for _, d := range setup.daemons() {
		if _, err := setup.host.ReadDir(d.config.PKIDir()); errors.Is(err, fs.ErrPermission) {
			skipped = check.Skip("needs root to read " + d.config.PKIDir())
		}
		issues = append(issues, setup.keyFaults(ctx, d)...)
		if d.role == salt.Master && len(d.config.Errors) == 0 && keepsKeysInFiles(d) {
			minions := keyExam{setup: setup, d: d}
			minions.examineAcceptedKeys()
			issues = append(issues, minions.issues...)
		}
	}
	return issues, skipped
}

// keyFaults examines the keys that are a daemon's own.
func (setup *Setup) keyFaults(ctx context.Context, d saltDaemon) []check.Issue {
	keys := keyExam{setup: setup, d: d, seen: setup.observe(ctx, d)}
	switch {
	case len(d.config.Errors) > 0 || !keepsKeysInFiles(d):
	case d.role == salt.Master:
		keys.examineMaster()
	case hasMaster(d):
		keys.examineMinion()
	}
	return keys.issues
}

func keepsKeysInFiles(d saltDaemon) bool {
	return cmp.Or(d.config.String("keys.cache_driver"), "localfs_key") == "localfs_key"
}

// keyExam collects the faults in one daemon's keys.
type keyExam struct {
	setup  *Setup
	d      saltDaemon
	seen   daemon.Observation
	issues []check.Issue
}

func (e *keyExam) path(name string) string { return filepath.Join(e.d.config.PKIDir(), name) }

// signingKeyName is the name, without an ending, of the pair with which a master signs its own key.
func (e *keyExam) signingKeyName() string {
	return cmp.Or(e.d.config.String("master_sign_key_name"), "master_sign")
}

func (e *keyExam) examineMinion() {
	private := e.examinePair(e.path("minion.pem"), "",
		"If there is none, move minion.pem and minion.pub aside and restart "+e.d.name+". It then makes a new pair, "+
			"and the master must delete the old key and accept the new one.")
	if public := e.path("minion.pub"); private.public != nil && !e.setup.host.Occupied(public) {
		e.reportMissingPublicKey(private, public)
	}
	e.examine(readKey(e.setup.host, masterKeyFile(e.d)),
		"It is this minion's copy of its master's key. Put master.pub from your master in its place, and restart "+e.d.name+".")
	if isOn(e.d, "verify_master_pubkey_sign") {
		e.examine(readKey(e.setup.host, e.path(e.signingKeyName()+".pub")),
			"Copy the file of that name from your master again, and restart "+e.d.name+".")
	}
}

func (e *keyExam) examineMaster() {
	e.examinePair(e.masterKeyPath(), "key_pass",
		"Another master of the same minions has a copy. Do not let the master make a new key unless you must: "+
			"every minion would then refuse it.")
	switch signs := isOn(e.d, "master_sign_pubkey"); {
	case signs && isOn(e.d, "master_use_pubkey_signature"):
		e.examineStoredSignature()
	case signs:
		e.examinePair(e.path(e.signingKeyName()+".pem"), "signing_key_pass", "A new pair would have to be copied to every minion.")
	}
}

// masterKeyPath returns the file that a master reads. From 3008, that is named after the master's id if there is such a
// file, and master.pem is a link to it.
func (e *keyExam) masterKeyPath() string {
	old := e.path("master.pem")
	if target := e.setup.host.Readlink(old); target != "" {
		if !filepath.IsAbs(target) {
			target = e.path(target)
		}
		if filepath.Dir(target) == filepath.Dir(old) {
			return target
		}
	}
	hostname, _ := os.Hostname()
	named := e.path(strings.TrimSuffix(cmp.Or(e.d.config.String("id"), hostname), "_master") + ".pem")
	if !e.setup.host.Occupied(old) && e.setup.host.Exists(named) {
		return named
	}
	return old
}

// examinePair examines a private key and the public one beside it. passphrase names the setting that may unlock the
// key. A daemon makes a pair that is missing.
func (e *keyExam) examinePair(path, passphrase, withoutBackup string) keyFile {
	h := e.setup.host
	private, public := readKey(h, path), readKey(h, strings.TrimSuffix(path, ".pem")+".pub")
	derive := "`" + text.Command("openssl", "rsa", "-pubout", "-in", path) + "` prints the public key that belongs to " + path + "."
	switch {
	case private.defect == keyEncrypted && passphrase == "":
		e.examine(private, "A minion cannot be given a passphrase. Store the same key without one: `openssl rsa` can take it off.")
	case private.defect == keyEncrypted && e.d.config.String(passphrase) == "":
		e.examine(private, "Set "+passphrase+", or store the same key without a passphrase: `openssl rsa` can take it off.")
	case private.defect != "" && private.defect != keyEncrypted:
		e.examine(private, "Salt needs an RSA key there, and cannot use one that is empty or damaged. Restore it from a backup. "+
			withoutBackup)
	case private.differsFrom(public):
		e.report(path, fmt.Sprintf("%s and %s are not a pair, so no sign-in can succeed", path, public.path),
			"One of the two was replaced. Restore that one from a backup, and restart "+e.d.name+". "+derive+
				" Salt's advice to remove minion_master.pub does not help.")
	case !private.missing():
		e.examine(public, "Write it again, and restart "+e.d.name+". "+derive)
	}
	return private
}

// examine reports a key file's defect, unless the daemon is seen to get along with the file.
func (e *keyExam) examine(key keyFile, advice string) {
	// A master starts with a key of another kind, and fails only when it uses it.
	copes := (e.seen.Stage == daemon.Working && key.defect != keyNotRSA) || (key.defect == keyNotPEM && len(e.seen.Log) == 0)
	usedAtOnce := e.d.role != salt.Master || strings.HasSuffix(key.path, ".pem")
	if key.defect == "" || (copes && usedAtOnce && e.setup.startedAfter(e.d, key.path)) {
		return
	}
	e.report(key.path, fmt.Sprintf("%s cannot use its key %s: the file %s", e.d.name, key.path, key.defect), advice)
}

func (e *keyExam) report(path, summary, advice string) *check.Issue {
	found := finding.Finding{Kind: finding.Configuration, Severity: finding.Error, Subject: path, Summary: summary, Advice: advice}
	if info, err := e.setup.host.Stat(path); err == nil {
		found.Evidence = []string{
			fmt.Sprintf("%s has %d bytes, and was last changed on %s", path, info.Size(), info.ModTime().Format("2006-01-02 at 15:04")),
		}
	}
	switch {
	case e.seen.SignedIn():
		found.Severity, found.Advice = finding.Warning, e.d.name+" is still signed in, and fails when it next has to sign in. "+advice
	case !e.d.inUse():
		found.Severity = finding.Warning
	}
	e.issues = append(e.issues, check.Issue{Finding: found})
	return &e.issues[len(e.issues)-1]
}

// reportMissingPublicKey offers the one repair of a key that needs no judgement, since it replaces nothing.
func (e *keyExam) reportMissingPublicKey(private keyFile, path string) {
	h := e.setup.host
	issue := e.report(path, fmt.Sprintf("%s cannot sign in without %s, which is missing", e.d.name, path),
		"Salt does not write it again while minion.pem exists. It follows from minion.pem, so the master sees the same key as before.")
	der, err := x509.MarshalPKIXPublicKey(private.public)
	if err != nil || !h.Direct(private.path) {
		return
	}
	issue.Commands = []string{text.Command("openssl", "rsa", "-pubout", "-in", private.path, "-out", path)}
	issue.Repair = check.OneStep("Write "+path+" again", func(_ context.Context, tx *plan.Tx) error {
		if h.Occupied(path) || !h.Direct(private.path) {
			return nil
		}
		return tx.WriteUsersFile(path, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}), 0o644)
	})
	issue.Repair.Restart = true
}

func (e *keyExam) examineStoredSignature() {
	// From 3008, the default name has the master's id in front.
	name := e.d.config.String("master_pubkey_signature")
	entries, err := e.setup.host.ReadDir(e.d.config.PKIDir())
	isDefault := func(entry fs.DirEntry) bool { return strings.HasSuffix(entry.Name(), "_pubkey_signature") }
	if err != nil || (name == "" && slices.ContainsFunc(entries, isDefault)) || (name != "" && e.setup.host.Exists(e.path(name))) {
		return
	}
	e.report(e.d.config.PKIDir(),
		fmt.Sprintf("%s: master_use_pubkey_signature is on, and %s holds no signature",
			e.d.config.Where("master_use_pubkey_signature"), e.d.config.PKIDir()),
		e.d.name+" does not start without it. Make it with `salt-key --gen-signature`, or turn the setting off.")
}

// acceptedKeysDir returns where a master files the keys of its minions. The masters of a cluster share one place.
func acceptedKeysDir(master saltDaemon) string {
	if master.config.String("cluster_id") != "" {
		return cmp.Or(master.config.String("cluster_pki_dir"), master.config.PKIDir())
	}
	return master.config.PKIDir()
}

// examineAcceptedKeys finds the minions that a master locks out although their keys were accepted.
func (e *keyExam) examineAcceptedKeys() {
	const shown = 10
	h, dir := e.setup.host, acceptedKeysDir(e.d)
	if isOn(e.d, "open_mode") {
		return
	}
	for _, path := range h.GlobIn(filepath.Join(dir, "minions"), "[^.]*") {
		id, accepted := filepath.Base(path), readKeyAs(h, path, false)
		compare := "Compare `" + text.Command("salt-key", "-f", id) + "` with `salt-call --local key.finger` on the minion."
		switch denied := filepath.Join(dir, "minions_denied", id); {
		case len(e.issues) == shown:
			return
		case accepted.defect != "":
			issue := e.report(path, fmt.Sprintf("The master turns %s away: its accepted key, %s, %s", id, path, accepted.defect),
				"Put the minion's minion.pub in its place, or run `"+text.Command("salt-key", "-d", id)+"` and accept the key again. "+
					"Then restart that minion.")
			if accepted.defect == keyNotPEM {
				issue.Severity = finding.Warning
			}
		case !e.setup.startedAfter(e.d, denied) && e.d.status.Running && accepted.differsFrom(readKeyAs(h, denied, false)):
			issue := e.report(denied, fmt.Sprintf("A machine has tried to sign in as %s, with another key than the accepted one", id),
				"Either "+id+" was reinstalled, or two machines have that id. "+compare+" Give a second machine an id of its own.")
			issue.Kind, issue.Severity = finding.MasterConnection, finding.Warning
		}
	}
}

// isOn reports whether a setting is true.
func isOn(d saltDaemon, setting string) bool {
	value, _ := d.config.Get(setting)
	return value == true
}
