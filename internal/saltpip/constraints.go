package saltpip

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

// In an official onedir, pip deletes the bundled copy of any library whose version
// it changes, also when that is only a dependency of what was asked for. So pip
// gets constraints that hold the bundled libraries at their versions.

// metadataName matches a dist-info or egg-info directory, a wheel or a source
// archive. The groups are the project and its version.
var metadataName = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*?)-(\d[\w.!+]*?)(?:-.*)?\.(?:dist-info|egg-info|whl|tar\.gz|zip)$`)

// installedVersions maps the projects in some directories to their versions.
func installedVersions(h *host.Host, dirs []string) map[string]string {
	versions := map[string]string{}
	for _, dir := range dirs {
		for _, path := range h.GlobIn(dir, "*-info") {
			if m := metadataName.FindStringSubmatch(filepath.Base(path)); m != nil {
				versions[python.Normalize(m[1])] = m[2]
			}
		}
	}
	return versions
}

// ProjectOf returns the project that a requirement names. A path or a URL stands for itself.
func ProjectOf(requirement string) string {
	if name := python.RequirementName(requirement); name != "" {
		return python.Normalize(name)
	}
	return requirement
}

var versionOrSource = regexp.MustCompile(`^[^;]*[<>=@]`)

// chosenProjects returns the projects for which a requirement names a version or a
// source. Only such a requirement asks pip to replace a copy that is already there.
func chosenProjects(requirements []string) []string {
	var projects []string
	for _, requirement := range requirements {
		if m := metadataName.FindStringSubmatch(filepath.Base(requirement)); m != nil {
			projects = append(projects, python.Normalize(m[1]))
		}
		if python.RequirementName(requirement) != "" && versionOrSource.MatchString(requirement) {
			projects = append(projects, ProjectOf(requirement))
		}
	}
	return projects
}

// displacementRefusal explains pip's output, if pip gave up because of one of the
// held versions. Otherwise it returns nil.
func displacementRefusal(output string, held python.Constraints) error {
	project := python.BrokenConstraint(output)
	if project == "" {
		return nil
	}
	why := fmt.Sprintf("this needs another %s than the %s that Salt came with, and saltup does not replace that unasked",
		project, held[project])
	if project == "salt" {
		return fmt.Errorf("this needs another Salt than %s. Choose a release of the library that fits, or install that Salt first",
			held[project])
	}
	for _, need := range dependsOn.FindAllStringSubmatch(output, -1) {
		if requirement := strings.TrimSpace(need[1]); ProjectOf(requirement) == project {
			return fmt.Errorf("%s. To ask for it, add `%s`", why, text.Command("Request.Pip", requirement))
		}
	}
	return fmt.Errorf("%s. To ask for it, give %s and its version in another Request.Pip", why, project)
}

var dependsOn = regexp.MustCompile(`(?m) depends on ([\w.-]+[<>=!~][^\s;]*)(?:;.*)?$`)
