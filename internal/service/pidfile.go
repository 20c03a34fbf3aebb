package service

import (
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
)

// rc.d finds a daemon by its pidfile. Salt's configuration says where that file is written, and rc.conf where it is read.

func usualPIDFile(role string) string { return "/var/run/" + salt.Program(role) + ".pid" }

// pidFiles are the two places. read is empty for a script that does not go by a setting in rc.conf.
type pidFiles struct{ written, read string }

func (p pidFiles) all() []string { return lists.Without(lists.Union([]string{p.written}, p.read), "") }

func (r rcd) pidFiles(name string, settings rcSettings) pidFiles {
	unit, script := unitOf(name), r.host.ReadText(rcDir+rcName(name))
	files := pidFiles{written: saltconf.ReadUnit(r.host, salt.ConfigDir("freebsd"), unit).PIDFile()}
	flags := words(settings.get("flags"))
	for i, flag := range flags {
		if path, ok := strings.CutPrefix(flag, "--pid-file="); ok {
			files.written = path
		} else if flag == "--pid-file" && i+1 < len(flags) {
			files.written = flags[i+1]
		}
	}
	variable := rcName(name) + "_pidfile"
	if !strings.Contains(script, variable) || isComputed(settings.values[variable]) {
		return files
	}
	if files.read = settings.get("pidfile"); files.read == "" {
		files.read = usualPIDFile(unit.Role)
	}
	// saltup's own script passes its setting on to Salt, so that setting stands unless Salt's configuration has one too.
	if strings.Contains(script, "--pid-file") && files.written == usualPIDFile(unit.Role) {
		files.written = files.read
	}
	return files
}

// PIDFileCommand returns the command that makes rc.d read the pidfile that Salt's configuration names, and the command
// that takes that back. Both are nil where the two agree, and under any other init system.
func PIDFileCommand(m Manager, name string) (command, undo []string) {
	r, ok := m.(rcd)
	if !ok {
		return nil, nil
	}
	settings := readRCSettings(r.host, rcName(name))
	files := r.pidFiles(name, settings)
	// rc.subr would split or expand a path with other characters.
	if files.read == "" || files.read == files.written || !plainPath.MatchString(files.written) {
		return nil, nil
	}
	sysrc, variable := []string{"sysrc", "-s", rcName(name)}, rcName(name)+"_pidfile"
	undo = slices.Concat(sysrc, []string{"-x", variable})
	if settings.get("pidfile") != "" {
		undo = slices.Concat(sysrc, []string{variable + "=" + files.read})
	}
	return append(sysrc, variable+"="+files.written), undo
}

// UnseenStopCommands returns the commands that stop a daemon whose Status is Unseen, and wait for its end.
func UnseenStopCommands(status Status) [][]string {
	pid := strconv.Itoa(status.PID)
	return [][]string{{"kill", pid}, {"pwait", "-t", "90", pid}}
}

// daemonInPIDFile returns the process that a pidfile names, if that is a daemon of this role or has one of Salt's titles.
// The number in a killed daemon's file may have passed to any other program.
func daemonInPIDFile(h *host.Host, all []Member, path, role string) (Member, bool) {
	pid, _ := strconv.Atoi(strings.TrimSpace(h.ReadText(path)))
	for _, p := range all {
		if program, _ := launcher([]string{p.Title}, salt.Program(role)); p.PID == pid && (program != "" || p.HasSaltsTitle()) {
			return p, true
		}
	}
	return Member{}, false
}
