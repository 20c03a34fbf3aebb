package saltcheck

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/sources"
)

// amendSources changes each file that has some of these sources. It finds them
// again first, since an earlier step may have moved their lines.
func (r saltRepository) amendSources(tx *plan.Tx, choose func([]sources.Source) []sources.Source,
	change func([]byte, []sources.Source) []byte) error {
	rest := choose(sources.Find(r.host, r.manager))
	for len(rest) > 0 {
		path, n := rest[0].Path, 1
		for n < len(rest) && rest[n].Path == path {
			n++
		}
		if err := tx.Amend(path, func(data []byte) []byte { return change(data, rest[:n]) }); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

func movedSources(all []sources.Source) []sources.Source {
	return slices.DeleteFunc(all, func(s sources.Source) bool { return !s.Moved() })
}

func (r saltRepository) dropSources(old []sources.Source) check.Repair {
	var details []string
	for _, s := range old {
		details = append(details, s.String())
	}
	return check.OneStep("Remove the entries for Salt's old repository", func(_ context.Context, tx *plan.Tx) error {
		return r.amendSources(tx, movedSources, sources.Without)
	}, details...)
}

// moveSources replaces the old entries with one for the present repository. It keeps a keyring that holds Salt's
// present key. If there is none, the next diagnosis finds that, and its repair fetches the key.
func (r saltRepository) moveSources(old []sources.Source) check.Repair {
	path, entry := sources.RPMSource, sources.RPMEntry(r.defaultURL(), repo.New(nil, "").KeyURL(), r.versions())
	if r.apt {
		keyring := sources.AptKeyring
		for _, file := range old[0].Keys {
			data, _ := r.host.ReadFile(file)
			if key, _ := repo.ParseKey(data); slices.Contains(key.Fingerprints, repo.DefaultFingerprint) {
				keyring = file
			}
		}
		path, entry = sources.AptSource, sources.AptEntry(r.defaultURL(), keyring)
	}
	add := check.OneStep("Add Salt's present repository", func(_ context.Context, tx *plan.Tx) error {
		return tx.Amend(path, func(data []byte) []byte { return appendEntry(data, entry) })
	}, path+": "+r.defaultURL())
	steps := r.dropSources(old).Steps
	// The pin comes first, so that no upgrade sees the repository without it.
	if r.apt && r.line != 0 && !sources.AptPinned(r.host) {
		steps = append(steps, r.pin(nil).Steps...)
	}
	return check.Repair{Steps: append(steps, add.Steps...)}
}

func appendEntry(data, entry []byte) []byte {
	if before := strings.TrimSpace(string(data)); before != "" {
		return append([]byte(before+"\n\n"), entry...)
	}
	return entry
}

// versions returns the pattern for the installed line, or "" when Salt is not installed.
func (r saltRepository) versions() string {
	if r.line == 0 {
		return ""
	}
	return fmt.Sprintf("%d.*", r.line)
}

func (r saltRepository) pin(loose []sources.Source) check.Repair {
	title := "Pin Salt's packages to " + r.versions()
	if r.apt {
		return check.OneStep(title, func(_ context.Context, tx *plan.Tx) error {
			return tx.Amend(sources.AptPin, func(data []byte) []byte { return appendEntry(data, sources.AptPinEntry(r.versions())) })
		}, sources.AptPin)
	}
	return check.OneStep(title, func(_ context.Context, tx *plan.Tx) error {
		return r.amendSources(tx, func(all []sources.Source) []sources.Source {
			return sources.RPMUnpinned(r.host, slices.DeleteFunc(all, sources.Source.Moved), r.line)
		},
			func(data []byte, entries []sources.Source) []byte {
				return sources.WithRPMPin(data, entries, r.versions())
			})
	}, loose[0].Path)
}
