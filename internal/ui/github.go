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
		line := annotation(level, title, slices.Concat([]string{f.Summary}, f.Evidence, []string{f.Advice}, f.Commands)...)
		if r.Preflight != nil && len(f.Evidence) > 0 {
			line = atPlace(line, f.Evidence[0])
		}
		lines = append(lines, line)
	}
	for _, c := range r.Checks {
		if c.Status == doctor.Failed {
			lines = append(lines, annotation("warning", "check "+c.ID, c.Title+": "+c.Detail))
		}
	}
	if failure != "" {
		return append(lines, annotation("error", r.command(), failure))
	}
	verdict, _ := r.Verdict()
	return append(lines, verdict)
}

// annotation keeps a message on one line, so that nothing in it is read as another command.
func annotation(level, title string, message ...string) string {
	return fmt.Sprintf("::%s title=%s::%s", level, escapeProperty(title), escapeData(strings.TrimSpace(strings.Join(message, "\n"))))
}

var evidencePlace = regexp.MustCompile(`^(.+?):(\d+)(?:: |$)`)

// atPlace attaches an annotation to the FILE:LINE with which a line of evidence starts, so that GitHub shows it there.
func atPlace(annotation, evidence string) string {
	m := evidencePlace.FindStringSubmatch(evidence)
	if m == nil {
		return annotation
	}
	command, message, _ := strings.Cut(strings.TrimPrefix(annotation, "::"), "::")
	return fmt.Sprintf("::%s,file=%s,line=%s::%s", command, escapeProperty(m[1]), m[2], message)
}

func escapeData(s string) string {
	return strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace(s)
}

func escapeProperty(s string) string {
	return strings.NewReplacer(":", "%3A", ",", "%2C").Replace(escapeData(s))
}
