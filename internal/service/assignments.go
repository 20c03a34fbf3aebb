package service

import (
	"regexp"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/text"
)

var assignment = regexp.MustCompile(`^(?:export\s+)?([A-Za-z_]\w*)\s*=\s*(.*)$`)

// readAssignments returns the NAME=value lines of an environment file or a
// script, without their quotes. Nothing is expanded or run.
func readAssignments(h *host.Host, path string) []string {
	var env []string
	for _, line := range text.Lines(strings.ReplaceAll(h.ReadText(path), "\\\n", "")) {
		m := assignment.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		value := m[2]
		if strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'") {
			value = words(value)[0]
		}
		env = append(env, m[1]+"="+value)
	}
	return env
}

// lookup returns the last value of a name among assignments.
func lookup(env []string, name string) string { return (&host.Host{Env: env}).Getenv(name) }
