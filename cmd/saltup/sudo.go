package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
)

// sudoUser returns the user who started saltup through sudo or doas, or "". A root shell that was opened with sudo has
// the same variables, but whoever types in it works as root, so sudo's command must be saltup itself.
func sudoUser(h *host.Host) string {
	if command := h.Getenv("SUDO_COMMAND"); command != "" && !strings.Contains(command, filepath.Base(os.Args[0])) {
		return ""
	}
	if user := h.Getenv("SUDO_USER"); user != "" {
		return user
	}
	return h.Getenv("DOAS_USER")
}

// forSudo returns the name or path by which sudo will find the same program. sudo resets PATH, so the bare name may
// not do.
func forSudo(name, path string) string {
	if path == "" || filepath.Base(path) == name && slices.Contains(filepath.SplitList(host.SystemPath), filepath.Dir(path)) {
		return name
	}
	return path
}
