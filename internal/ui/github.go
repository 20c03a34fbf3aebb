package ui

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor"
)

// annotations writes a clean report as the workflow commands of GitHub Actions.
func annotations(r Report, failure string) []string {
	var lines []string
	for _, f := range r.Findings {
		level, title := "notice", Label(f)
		switch {
		case f.Ignored:
			title += " (ignored)"
		case f.Severity != doctor.Info:
			level = string(f.Severity)
		}
		var place string
		if r.Preflight != nil && len(f.Evidence) > 0 {
			place = placeProperties(f.Evidence[0])
		}
		message := slices.Concat([]string{f.Summary}, f.Evidence, []string{f.Advice}, f.Commands)
		lines = append(lines, annotation(level, title, place, message...))
	}
	for _, c := range r.Checks {
		if c.Status == doctor.Failed {
			lines = append(lines, annotation("warning", "check "+c.ID, "", c.Title+": "+c.Detail))
		}
	}
	if failure != "" {
		return append(lines, annotation("error", r.command(), "", failure))
	}
	verdict, _ := r.Verdict()
	return append(lines, verdict)
}

// annotation keeps a message on one line, so that nothing in it is read as another command.
func annotation(level, title, place string, message ...string) string {
	data := escapeData(strings.TrimSpace(strings.Join(message, "\n")))
	return fmt.Sprintf("::%s title=%s%s::%s", level, escapeProperty(title), place, data)
}

var evidencePlace = regexp.MustCompile(`^(.+?):(\d+)(?:: |$)`)

// placeProperties returns the properties by which GitHub shows an annotation at the FILE:LINE that a line of evidence
// starts with. It returns "" for other evidence.
func placeProperties(evidence string) string {
	m := evidencePlace.FindStringSubmatch(evidence)
	if m == nil {
		return ""
	}
	return fmt.Sprintf(",file=%s,line=%s", escapeProperty(m[1]), m[2])
}

func escapeData(s string) string {
	return strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace(s)
}

func escapeProperty(s string) string {
	return strings.NewReplacer(":", "%3A", ",", "%2C").Replace(escapeData(s))
}
