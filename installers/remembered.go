package installers

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
	"github.com/saltup/saltup/internal/versions"
)

// withRemembered fills what a request leaves empty from the record of earlier
// ones, so that a run which only changes a setting keeps its line, its mirror and
// the checks on both. The notes and warnings are for the plan.
//
// A proxy, a password and the switching off of TLS checks count for one run only.
func withRemembered(h *host.Host, req Request, previous salt.Record) (_ Request, notes, warnings []string) {
	if req.Version == "" && req.GitRef == "" && req.From == "" {
		req.GitRef = previous.GitRef
		if req.Version = previous.Request; req.Version != "" && req.Version != "latest" {
			notes = append(notes, fmt.Sprintf("Version: %s, as asked for before. `saltup install latest` moves on.", req.Version))
		}
	}
	if req.GitRef != "" {
		req.GitURL = cmp.Or(req.GitURL, previous.GitURL)
	}
	if previous.KeepRepos && !req.KeepRepos && req.Repo == "" {
		req.KeepRepos = true
		notes = append(notes, "Packages come from this machine's own repositories, as before. "+
			"Request.Repo "+repo.DefaultURL+" adds Salt's.")
	}
	req.Repo, req.IndexURL = cmp.Or(req.Repo, previous.Repo), cmp.Or(req.IndexURL, previous.IndexURL)

	mirror := repo.New(nil, req.Repo)
	switch {
	case req.KeyFingerprint != "" || previous.KeyFingerprint == "":
	case sameURL(mirror.URL(), repo.New(nil, previous.Repo).URL()) || (mirror.IsDefault() && previous.Repo == ""):
		req.KeyFingerprint = previous.KeyFingerprint
	case !mirror.IsDefault():
		warnings = append(warnings, fmt.Sprintf("The earlier repository was held to the key %s, and this one is held to none. "+
			"If it has the same key, add Request.KeyFingerprint %[1]s.", previous.KeyFingerprint))
	}

	previous.Python = cmp.Or(previous.Python, chosenPythonOf(h, previous))
	switch {
	case req.Python != "" || previous.Python == "":
	case h.Exists(previous.Python):
		req.Python = previous.Python
	default:
		warnings = append(warnings, previous.Python+", which Request.Python named before, is gone. "+
			"A new venv takes the system's Python.")
	}
	return req, notes, warnings
}

// chosenPythonOf returns the Python that a venv was built on, if that is none of the system's. The first release did
// not record which Python was asked for, so the venv itself is the only witness.
func chosenPythonOf(h *host.Host, previous salt.Record) string {
	if previous.Method != salt.Venv {
		return ""
	}
	_, settings := python.VenvOf(h, previous.Dir+"/bin/python")
	if slices.Contains([]string{"", "/bin", "/usr/bin", "/usr/local/bin"}, settings["home"]) {
		return ""
	}
	for _, name := range []string{"python" + versions.Minor(settings["version"]), "python3"} {
		if path := filepath.Join(settings["home"], name); h.Executable(path) {
			return path
		}
	}
	return ""
}

// recordOfRequest returns what later runs must remember of a request. The caller
// adds what it has decided itself: the method, the version and the roles.
func recordOfRequest(h *host.Host, req Request, previous salt.Record) salt.Record {
	record := salt.Record{
		Repo: text.WithoutCredentials(req.Repo), KeyFingerprint: req.KeyFingerprint, KeepRepos: req.KeepRepos,
		IndexURL: text.WithoutCredentials(req.IndexURL), GitURL: text.WithoutCredentials(req.GitURL), GitRef: req.GitRef,
		From: previous.From, SHA256: previous.SHA256, RequiredSHA256: previous.RequiredSHA256, Previous: previous.Previous,
	}
	for _, requirement := range previous.Pip {
		// The first release stored a token that stood in a URL's query.
		record.Pip = append(record.Pip, text.WithoutCredentials(requirement))
	}
	if repo.New(nil, req.Repo).IsDefault() {
		// Salt's own repository is not recorded, so that a later run does not inherit a plain http URL for it.
		record.Repo = ""
	}
	if req.Python != "" {
		record.Python = h.LookPath(req.Python)
	}
	if req.SHA256 != "" && req.From == "" {
		record.RequiredSHA256 = req.SHA256
	}
	return record
}

// requiredDigest returns the digest that the user gave for a release, now or when
// it was installed. A download that mends that release is held to it too.
func requiredDigest(req Request, previous salt.Record, release salt.Version) string {
	if req.SHA256 == "" && previous.Version == release.String() && previous.SHA256 == previous.RequiredSHA256 {
		return previous.RequiredSHA256
	}
	return req.SHA256
}

// asksForAnotherPython reports whether the request names another interpreter than
// the one that the venv in dir was built on.
func asksForAnotherPython(h *host.Host, req Request, previous salt.Record, dir string) bool {
	path := h.LookPath(req.Python)
	if req.Python == "" || (path != "" && path == previous.Python) {
		return false
	}
	asked, _ := h.Resolve(path)
	built, _ := h.Resolve(dir + "/bin/python")
	return asked != built
}
