package ui

import (
	"fmt"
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
		lines = append(lines, annotation(level, title, slices.Concat([]string{f.Summary}, f.Evidence, []string{f.Advice}, f.Commands)...))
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
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer(":", "%3A", ",", "%2C")
	return fmt.Sprintf("::%s title=%s::%s", level, property.Replace(data.Replace(title)), data.Replace(strings.TrimSpace(strings.Join(message, "\n"))))
}
