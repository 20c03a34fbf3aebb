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

// readRelease returns the variables of os-release(5). FreeBSD writes that file at boot, so its images and some jails
// lack it. For those, readRelease works out equivalent values.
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

// freebsdVersion returns the version that the program freebsd-version reports. It never runs a program from an image:
// the program is a shell script, so the version can be read from its text.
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

// parseRelease reads shell assignments, and skips every other line.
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
