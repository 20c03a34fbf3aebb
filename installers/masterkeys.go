package installers

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
)

// suppliedPaths returns the files to write so that a supplied one takes effect.
//
// At its first start a 3008 master renames master.pem and master.pub after its id,
// leaves links under the old names, and from then on reads the renamed files
// (salt/crypt.py, MasterKeys._setup_keys).
func suppliedPaths(h *host.Host, configDir string, f File) []string {
	path := f.Path
	dir, name := filepath.Split(path)
	if !f.Overwrite || filepath.Base(dir) != "master" || (name != "master.pem" && name != "master.pub") {
		return []string{path}
	}
	// The master's own user may have made the link, so root follows none that leaves the directory.
	if target, err := h.Resolve(path); err == nil && h.Readlink(path) != "" {
		if home, _ := h.Resolve(dir); filepath.Dir(target) == home {
			return []string{dir + filepath.Base(target)}
		}
	}
	// Where the link has been replaced by a file, the master still reads the renamed one.
	for _, key := range h.GlobIn(filepath.Dir(path), "*.pem") {
		if id := strings.TrimSuffix(filepath.Base(key), ".pem"); id != "master" && isMasterID(h, configDir, id) {
			return []string{path, dir + id + filepath.Ext(name)}
		}
	}
	return []string{path}
}

// isMasterID reports whether the master goes by this name: its setting id, or
// else one of the machine's names, which Salt may complete with a domain.
func isMasterID(h *host.Host, configDir, name string) bool {
	if id := saltconf.Read(h, configDir, salt.Master).String("id"); id != "" {
		id = strings.TrimSuffix(id, "_master")
		return name == id || strings.HasPrefix(name, id+".")
	}
	hostname, _ := os.Hostname()
	short := func(name string) string { return strings.ToLower(strings.SplitN(name, ".", 2)[0]) }
	names := strings.Fields(h.ReadText(configDir+"/minion_id") + " " + h.ReadText("/etc/hostname"))
	for line := range strings.Lines(h.ReadText("/etc/hosts")) {
		if fields := strings.Fields(line); len(fields) > 0 && strings.HasPrefix(fields[0], "127.") {
			names = append(names, fields[1:]...)
		}
	}
	return short(name) == short(hostname) || slices.Contains(names, name)
}
