package saltcheck

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/salt"
)

// CheckSupport finds a release that lacks security fixes. It offers no repair, because a minion must not be upgraded
// before its master.
func (setup *Setup) CheckSupport(ctx context.Context) ([]check.Issue, error) {
	p := setup.program.Probed(ctx)
	if versionOf(p).IsZero() {
		return nil, check.Skip("Salt's version is unknown")
	}
	return supportIssues(versionOf(p), p.Method() == salt.Package, time.Now()), nil
}

func supportIssues(v salt.Version, distribution bool, now time.Time) []check.Issue {
	found := finding.Finding{Kind: finding.UnsupportedVersion, Severity: finding.Warning, Subject: "salt " + v.String()}
	advisories := salt.Advisories(v)
	for _, a := range advisories {
		found.Evidence = append(found.Evidence, fmt.Sprintf("%s: fixed in %s", a.CVEs, a.Fixed))
	}
	switch {
	case salt.Ended(v, now):
		found.Summary = fmt.Sprintf("Salt %s is past its support, and gets no security fixes", v)
		if support, ok := salt.SupportOf(v.Line); ok {
			found.Summary = fmt.Sprintf("Salt %s is past its support: security fixes for %d ended in %s", v, v.Line,
				support.SecurityUntil.AddDate(0, 0, -1).Format("January 2006"))
		}
		found.Advice = "Move to a line with long-term support, on the master before its minions."
		found.Commands = []string{"saltup install lts"}
	case len(advisories) > 0:
		found.Summary = fmt.Sprintf("Salt %s lacks security fixes that %s has", v, advisories[len(advisories)-1].Fixed)
		found.Advice = "Upgrade within its line, on the master before its minions."
		found.Commands = []string{"saltup install " + strconv.Itoa(v.Line)}
	default:
		return nil
	}
	if distribution && len(advisories) > 0 {
		found.Advice += " Your distribution may have added these fixes to its package: its changelog says so."
	}
	return []check.Issue{{Finding: found}}
}
