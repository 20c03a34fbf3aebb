package preflight

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

// strandedExtras finds the libraries that salt-pip installed for a Python which the target no longer has.
// A onedir's Python also changes within a line.
func (j judge) strandedExtras() []finding.Finding {
	h, installed, next := j.machine.host, j.machine.salt, j.target.python()
	dir := filepath.Join(installed.prefix, "extras-"+installed.python)
	if installed.prefix == "" || next == installed.python {
		return nil
	}
	extras := python.NewSite(h, python.Info{Path: []string{dir}})
	var libraries []string
	for _, dist := range extras.Dists() {
		libraries = append(libraries, strings.TrimSpace(dist.Name+" "+dist.Version))
	}
	if len(libraries) == 0 {
		// Files that were copied there by hand have no metadata.
		libraries = lists.Without(extras.All(), "__pycache__")
	}
	if len(libraries) == 0 {
		return nil
	}
	f := finding.Finding{
		Kind: finding.OrphanedSitePackages, Severity: finding.Warning, Subject: dir,
		Summary:  fmt.Sprintf("Salt %s runs on Python %s, and does not see the extra libraries in %s", j.target.Name, next, dir),
		Evidence: []string{"Installed for Python " + installed.python + ": " + text.List(libraries, "and")},
		Advice: "`saltup install` installs them again for the new Python, for which it needs a package index. " +
			"After any other upgrade, install them again with salt-pip.",
	}
	if next == "" {
		f.Summary = fmt.Sprintf("Salt %s may run on another Python, and then does not see the extra libraries in %s", j.target.Name, dir)
	}
	return []finding.Finding{f}
}
