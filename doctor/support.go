package doctor

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/saltup/saltup/internal/salt"
)

// checkSupport finds a release that lacks security fixes. An upgrade stays
// advice: a minion must not be newer than its master.
func checkSupport(ctx context.Context, f *facts) ([]fault, error) {
	install := f.install(ctx)
	if install.version.IsZero() {
		return nil, skip("Salt's version is unknown")
	}
	return supportFaults(install.version, install.method == salt.Package, time.Now()), nil
}

func supportFaults(v salt.Version, distribution bool, now time.Time) []fault {
	found := Finding{Kind: UnsupportedVersion, Severity: Warning, Subject: "salt " + v.String()}
	advisories := salt.Advisories(v)
	for _, a := range advisories {
		found.Evidence = append(found.Evidence, fmt.Sprintf("%s: fixed in %s", a.CVEs, a.Fixed))
	}
	switch {
	case salt.Ended(v, now):
		found.Summary = fmt.Sprintf("Salt %s is past its support, and gets no security fixes", v)
		if support, ok := salt.SupportOf(v.Line); ok {
			found.Summary = fmt.Sprintf("Salt %s is past its support: security fixes for %d ended in %s", v, v.Line, support.SecurityUntil.AddDate(0, 0, -1).Format("January 2006"))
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
	return []fault{{Finding: found}}
}
