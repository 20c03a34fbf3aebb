package saltcheck

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/sources"
	"github.com/saltup/saltup/internal/text"
)

// keyFaults examines each keyring of a source, and then whether they fit what apt last fetched from it.
func (r saltRepository) keyFaults(s sources.Source) (issues []check.Issue) {
	for _, path := range s.Keys {
		if found, ok := r.badKeyring(s, path); ok {
			issues = append(issues, found)
		}
	}
	if len(issues) > 0 || !r.apt || len(s.Keys) == 0 || s.Trusted {
		return issues
	}
	return r.unfitKey(s)
}

// unfitKey finds a repository that is signed with another key than the one that this machine has for it. There is no
// repair, because only a person can decide to trust a new key.
func (r saltRepository) unfitKey(s sources.Source) []check.Issue {
	index, refused := sources.AptRelease(r.host, s)
	signed, err := r.host.ReadStart(index, 1<<20)
	if index == "" || err != nil {
		return nil
	}
	var held []string
	for _, path := range s.Keys {
		data, _ := r.host.ReadFile(path)
		key, _ := repo.ParseKey(data)
		if _, err := key.VerifyInline(signed); len(key.Fingerprints) == 0 || !repo.KeyDoesNotFit(err) {
			return nil
		}
		held = append(held, key.Fingerprints...)
	}
	found := finding.Finding{
		Kind: finding.Repository, Severity: finding.Error, Subject: s.Keys[0],
		Summary:  fmt.Sprintf("The key in %s does not fit the signature of %s", s.Keys[0], text.WithoutCredentials(s.URL)),
		Evidence: []string{"It holds " + text.List(held, "and"), "No valid key there has signed " + index},
		Advice: "apt takes no updates from that repository. Ask whoever runs it for its present key and that key's fingerprint, " +
			"and run `saltup install` again with --repo and --key-fingerprint.",
		Commands: []string{text.Command(r.packages.Command(pkgmgr.Refresh)...)},
	}
	// apt has not refused this index. The key may have just been replaced, in step with the repository.
	if !refused {
		found.Severity, found.Advice = finding.Warning, "If refreshing the package lists fails, "+found.Advice
	}
	return []check.Issue{{Finding: found}}
}

// badKeyring examines one of the files with which a source's packages are verified.
func (r saltRepository) badKeyring(s sources.Source, path string) (check.Issue, bool) {
	found := check.Issue{Finding: finding.Finding{
		Kind: finding.Repository, Severity: finding.Error, Subject: path, Summary: "The keyring " + path + " ",
		Evidence: []string{s.String() + " names it as the key of " + s.URL},
		Advice:   "Without it " + r.packages.Name() + " cannot verify Salt's packages, and does not update them. ",
		Commands: []string{"saltup doctor --fix"},
	}}
	info, _ := r.host.Stat(path)
	data, err := r.host.ReadFile(path)
	key, invalid := repo.ParseKey(data)
	official := strings.HasPrefix(s.URL, repo.DefaultURL+"/")
	armored, wantArmored := repo.IsArmored(data), !r.apt || strings.HasSuffix(path, ".asc")
	switch {
	case r.apt && info != nil && info.Mode()&check.MayRead == 0:
		found.Summary += fmt.Sprintf("has mode %04o, and apt reads keys as the user _apt", info.Mode().Perm())
		found.Advice += "A public key is no secret: let everyone read it."
		found.Commands, found.Repair = []string{text.Command("chmod", "644", path)}, openKeyring(path, info)
		if behind, ok := check.BehindLink(r.host, path); ok {
			found.Evidence, found.Advice, found.Commands, found.Repair = append(found.Evidence, behind), check.LinkAdvice,
				nil, check.Repair{}
		}
	case errors.Is(err, fs.ErrPermission):
		return check.Issue{}, false
	case invalid != nil && official:
		found.Summary += whyNoKey(data, err, invalid)
		found.Advice += "Fetch Salt's key again, and check its fingerprint: " + repo.DefaultFingerprint + "."
		found.Repair = r.fetchKeyring(path, wantArmored)
	case invalid != nil:
		// Nothing here says which key a mirror's should be.
		found.Summary += whyNoKey(data, err, invalid)
		found.Advice += "Get the key from whoever runs that mirror, or run `saltup install` again with --repo and --key-fingerprint."
		found.Commands = nil
	case wantArmored && !armored:
		found.Summary += "holds a binary key, where " + r.packages.Name() + " expects an armored one"
		found.Advice += "Armor it."
		found.Repair = r.rewriteKeyring(path, key.Armored)
	case armored && !wantArmored:
		found.Summary += "holds an armored key, which apt expects only in a file named *.asc"
		found.Advice += "Dearmor it."
		found.Repair = r.rewriteKeyring(path, key.Binary)
		// Before it verified with sqv, apt refused this only in a file named *.gpg.
		if !strings.HasSuffix(path, ".gpg") && r.host.LookPath("sqv") == "" {
			found.Severity, found.Advice = finding.Warning, "This apt still takes it, but Debian 13's does not. Dearmor it."
		}
	case official && !slices.Contains(key.Fingerprints, repo.DefaultFingerprint):
		// Salt may have changed its key since this saltup was built.
		found.Severity, found.Commands = finding.Warning, []string{text.Command(r.packages.Command(pkgmgr.Refresh)...)}
		found.Summary += "does not hold the key that saltup knows as Salt's"
		found.Evidence = append(found.Evidence, "It holds "+text.List(key.Fingerprints, "and"), "Salt's is "+repo.DefaultFingerprint)
		found.Advice = "If refreshing the package lists fails on a signature, remove the file and run `saltup doctor --fix`, " +
			"which fetches Salt's key."
	default:
		return check.Issue{}, false
	}
	return found, true
}

// whyNoKey returns the end of a sentence that says why a file holds no key.
func whyNoKey(data []byte, unread, invalid error) string {
	switch {
	case unread != nil:
		return "is missing"
	case fetch.IsHTML(data):
		return "holds a web page in place of a key"
	case len(data) > 12 && string(data[8:12]) == "KBXf":
		return "is a GnuPG keybox, as `gpg --import` writes it, and not an exported key"
	}
	return "is " + invalid.Error()
}

func openKeyring(path string, seen fs.FileInfo) check.Repair {
	return check.OneStep("Let apt read "+path, func(_ context.Context, tx *plan.Tx) error {
		return tx.ChangeAccess(plan.Access{Path: path, Seen: seen, Mode: 0o644})
	})
}

func (r saltRepository) rewriteKeyring(path string, content []byte) check.Repair {
	return check.OneStep("Rewrite "+path+" in the form that "+r.packages.Name()+" reads", func(_ context.Context, tx *plan.Tx) error {
		return tx.Amend(path, func([]byte) []byte { return content })
	})
}

func (r saltRepository) fetchKeyring(path string, armored bool) check.Repair {
	return check.OneStep("Fetch Salt's signing key into "+path, func(ctx context.Context, tx *plan.Tx) error {
		key, err := repo.New(fetch.New(fetch.Options{Getenv: r.host.Getenv, Notify: tx.Notify}), "").Key(ctx)
		if err != nil {
			return err
		}
		if key, err = key.Only(repo.DefaultFingerprint); err != nil {
			return err
		}
		content := key.Binary
		if armored {
			content = key.Armored
		}
		return tx.Amend(path, func([]byte) []byte { return content })
	}, "Its fingerprint must be "+repo.DefaultFingerprint)
}
