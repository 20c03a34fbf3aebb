package salt

import (
	"slices"
	"time"

	"github.com/saltup/saltup/internal/versions"
)

// Support says how long a line of releases is supported.
type Support struct {
	Line int
	// LTS is true for a line with long-term support.
	LTS bool
	// ActiveUntil is the first day without bug fixes, and SecurityUntil the
	// first without security fixes.
	ActiveUntil, SecurityUntil time.Time
}

func endOf(year int, month time.Month) time.Time {
	return time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)
}

// The Salt project's published support lifecycle.
var lifecycle = []Support{
	{3006, true, endOf(2026, time.July), endOf(2027, time.June)},
	{3007, false, endOf(2026, time.June), endOf(2026, time.June)},
	{3008, true, endOf(2027, time.June), endOf(2028, time.June)},
}

// SupportOf returns the dates of a line, when the table has them.
func SupportOf(line int) (Support, bool) {
	i := slices.IndexFunc(lifecycle, func(s Support) bool { return s.Line == line })
	if i < 0 {
		return Support{}, false
	}
	return lifecycle[i], true
}

// OldestHostedLine is the first line that Salt's present repository has.
const OldestHostedLine = 3006

// IsLTS reports whether a line has long-term support. From 3006 on, every
// second line does.
func IsLTS(line int) bool { return line >= 3006 && line%2 == 0 }

// Ended reports whether a release's line no longer gets security fixes. A line
// newer than the table has not ended.
func Ended(v Version, now time.Time) bool {
	if s, ok := SupportOf(v.Line); ok {
		return !now.Before(s.SecurityUntil)
	}
	return !v.IsZero() && v.Line < lifecycle[0].Line
}

// Advisory is a set of vulnerabilities that were fixed together.
type Advisory struct {
	// CVEs lists the vulnerabilities' IDs, as text to show.
	CVEs string
	// Fixed is the nearest release that has the fix.
	Fixed Version
}

var advisories = []struct{ cves, fixed string }{
	{"CVE-2020-11651 and CVE-2020-11652", "2019.2.4 3000.2"},
	{"CVE-2021-25281 and CVE-2021-3197", "3002.5"},
	{"CVE-2022-22934 to CVE-2022-22936", "3002.8 3003.4 3004.1"},
	{"CVE-2023-20897 and CVE-2023-20898", "3005.2 3006.2"},
	{"CVE-2024-22231 and CVE-2024-22232", "3005.5 3006.6"},
	{"CVE-2024-38822 to CVE-2024-38825 and CVE-2025-22236 to CVE-2025-22242", "3006.12 3007.4"},
	{"CVE-2025-62348 and CVE-2025-62349", "3006.17 3007.9"},
}

// Advisories returns the security fixes that a release lacks, oldest first. The last one therefore names the release
// to upgrade to. A distribution may have backported these fixes.
func Advisories(v Version) []Advisory {
	var list []Advisory
	for _, a := range advisories {
		if fix := (span{fixed: a.fixed}).fixFor(v); !v.IsZero() && !fix.IsZero() {
			list = append(list, Advisory{a.cves, fix})
		}
	}
	return list
}

// pythons is sorted newest first. A release uses the first row whose from is not newer than the release.
var pythons = []struct{ from, oldest, newest string }{
	{"3008", "3.9", "3.14"},
	{"3007.14", "3.9", "3.13"},
	{"3007", "3.8", "3.12"},
	{"3006.26", "3.9", "3.14"},
	// The bundled tornado needs ssl.match_hostname, which Python 3.12 removed.
	{"3006", "3.7", "3.11"},
	{"3004", "3.5", "3.10"},
	{"3001", "3.5", "3.9"},
	{"2019", "2.7", "3.7"},
	{"2014", "2.6", "3.6"},
}

// Pythons returns the oldest and the newest Python that a release was made for, in the form "3.9". Both are empty for
// a release that the table does not cover.
func Pythons(v Version) (oldest, newest string) {
	if v.Line > lifecycle[len(lifecycle)-1].Line {
		return "", ""
	}
	for _, row := range pythons {
		if (span{from: row.from}).holds(v) {
			return row.oldest, row.newest
		}
	}
	return "", ""
}

// SupportsPython reports whether a release was made for a Python, such as
// "3.11.2". It is true when either is unknown.
func SupportsPython(v Version, python string) bool {
	oldest, newest := Pythons(v)
	minor := versions.Minor(python)
	return oldest == "" || minor == "" || (versions.AtLeast(minor, oldest) && versions.AtLeast(newest, minor))
}
