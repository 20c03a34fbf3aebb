package service

import (
	"bytes"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/saltup/saltup/internal/salt"
)

// signature is a line in every file that Unit returns, to tell people where it came from.
const signature = "# Written by saltup."

// Mode returns the mode for a file that Unit returned: a script must be executable.
func Mode(data []byte) fs.FileMode {
	if bytes.HasPrefix(data, []byte("#!")) {
		return 0o755
	}
	return 0o644
}

// Unit has the settings of Salt's own units, in pkg/common of its source.
func (s systemd) Unit(role, program string) (string, []byte) {
	name := salt.Program(role)
	unit := []string{"Description=Salt " + role, "Documentation=https://docs.saltproject.io/"}
	service := []string{"Type=" + s.startType(), "NotifyAccess=all", "ExecStart=" + execWord(program)}
	after, files := "network.target", 8192
	switch role {
	case salt.Master:
		files = 100000
	case salt.Minion:
		after += " salt-master.service"
		service = append(service, "KillMode=mixed")
	case salt.Syndic:
		unit = append(unit, "PartOf=salt-master.service")
	case salt.Proxy:
		// This is a template, which systemd fills in with the id after the @ of each service.
		name += "@"
		unit[0] += " for %i"
		service = []string{"Type=simple", "ExecStart=" + execWord(program) + " --proxyid=%i", "Restart=on-failure", "RestartSec=5s"}
	case salt.API:
		service = append(service, "TimeoutStopSec=3")
	}
	return "/etc/systemd/system/" + name + ".service", fmt.Appendf(nil, `%s
# To change it, run: systemctl edit %s

[Unit]
%s
After=%s

[Service]
%s
LimitNOFILE=%d

[Install]
WantedBy=multi-user.target
`, signature, name, strings.Join(unit, "\n"), after, strings.Join(service, "\n"), files)
}

// startType is "notify" unless Salt could not report ready, which would hang the
// start until it times out. Without python-systemd, Salt reports only if it finds
// systemd-notify on the service's PATH. An image that has no systemd yet will
// get that program with it.
func (s systemd) startType() string {
	installed := func(name string) bool {
		for _, dir := range []string{"/usr/bin/", "/bin/", "/usr/local/bin/"} {
			if s.host.Executable(dir + name) {
				return true
			}
		}
		return false
	}
	if installed("systemctl") && !installed("systemd-notify") {
		return "simple"
	}
	return "notify"
}

var plainPath = regexp.MustCompile(`^[\w./+-]+$`)

// execWord quotes a program for ExecStart=, where "%" starts a specifier. A "$"
// is not expanded in the program's own name.
func execWord(path string) string {
	if plainPath.MatchString(path) {
		return path
	}
	var quoted strings.Builder
	for _, b := range []byte(path) {
		switch {
		case b == '%':
			quoted.WriteString("%%")
		case b < ' ' || b == 0x7f || b == '"' || b == '\\':
			fmt.Fprintf(&quoted, `\x%02x`, b)
		default:
			quoted.WriteByte(b)
		}
	}
	return `"` + quoted.String() + `"`
}

// shellWord quotes a value for a script.
func shellWord(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
