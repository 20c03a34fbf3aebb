package detect

import (
	"context"
	"regexp"
	"runtime"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/text"
)

// readRelease returns the variables of os-release(5), or their like for a
// FreeBSD that has no such file: it is written at boot, so images and some
// jails lack it.
func readRelease(ctx context.Context, h *host.Host) map[string]string {
	for _, path := range []string{"/etc/os-release", "/usr/lib/os-release"} {
		if release := parseRelease(h.ReadText(path)); len(release) > 0 {
			return release
		}
	}
	program := h.LookPath("freebsd-version")
	if program == "" && (h.Root != "" || runtime.GOOS != "freebsd") {
		return nil
	}
	return map[string]string{"ID": "freebsd", "VERSION_ID": freebsdVersion(ctx, h, program)}
}

var freebsdRelease = regexp.MustCompile(`(\d+\.\d+)-[A-Z]`)

// freebsdVersion runs nothing from an image: the program is a script that
// holds the version as text.
func freebsdVersion(ctx context.Context, h *host.Host, program string) string {
	var output string
	if h.Root == "" {
		output, _ = h.Query(ctx, "freebsd-version", "-u")
	} else {
		script, _ := h.ReadFile(program)
		output = string(script)
	}
	if m := freebsdRelease.FindStringSubmatch(output); m != nil {
		return m[1]
	}
	return ""
}

var assignment = regexp.MustCompile(`^(?:export\s+)?(\w+)\s*=\s*(.*)$`)

// parseRelease reads shell assignments, and passes over what is not one.
func parseRelease(source string) map[string]string {
	release := map[string]string{}
	for _, line := range text.Lines(source) {
		if m := assignment.FindStringSubmatch(line); m != nil {
			release[strings.ToUpper(m[1])] = text.Safe(unquote(withoutComment(m[2])))
		}
	}
	return release
}

// valueBeforeComment matches quoted and plain parts up to a "#" that starts a word.
var valueBeforeComment = regexp.MustCompile(`^((?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^"'\\])*?)\s+#`)

func withoutComment(value string) string {
	if m := valueBeforeComment.FindStringSubmatch(value); m != nil {
		return m[1]
	}
	return value
}

func unquote(value string) string {
	words, err := shellquote.Split(value)
	if err != nil {
		return strings.Trim(value, `"' `)
	}
	return strings.TrimSpace(strings.Join(words, " "))
}
