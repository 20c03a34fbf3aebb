package explain

import (
	"strings"
	"time"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/salt"
)

// inferOldRelease remarks on a Salt that gets no more fixes, although that is not the fault that the log shows.
func inferOldRelease(lc lineContext) *proposal {
	v := salt.LooseVersion(lc.captures["version"])
	if !salt.Ended(v, time.Now()) {
		return nil
	}
	return newProposal(finding.UnsupportedVersion, "salt", "Salt "+v.String()+" is past its end of support",
		advise("It gets no more security fixes. Upgrade to a supported line, the master first."))
}

// inferOtherVersion explains a Salt that is not the one that bootstrap was asked for.
func inferOtherVersion(lc lineContext) *proposal {
	asked, got := lc.line.capturesBefore["asked_version"], lc.captures["version"]
	// A report that follows a failed run shows the Salt that was there before.
	if asked == "" || !lc.machine.has("bootstrapped") || strings.HasPrefix(got+".", asked+".") {
		return nil
	}
	p := newProposal(finding.Repository, "pin", "Bootstrap was asked for Salt "+asked+", but "+got+" is installed",
		advise("One repository holds every line, so the newest wins unless Salt is pinned. "+
			"`saltup install "+asked+"` installs that version, and writes the pin.", []string{"saltup", "install", "--dry-run", asked}))
	p.finding.Severity = finding.Warning
	return p
}
