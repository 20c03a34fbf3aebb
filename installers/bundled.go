package installers

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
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

// installedVersions maps the projects in the directories that match a pattern to their versions.
func installedVersions(h *host.Host, pattern string) map[string]string {
	versions := map[string]string{}
	for _, path := range h.Glob(pattern + "/*-info") {
		if m := metadataName.FindStringSubmatch(filepath.Base(path)); m != nil {
			versions[python.Normalize(m[1])] = m[2]
		}
	}
	return versions
}

var versionOrSource = regexp.MustCompile(`^[^;]*[<>=@]`)

// chosenProjects returns the projects for which a requirement names a version or a
// source. Only that asks for another copy than the one that is there.
func chosenProjects(requirements []string) []string {
	var projects []string
	for _, requirement := range requirements {
		if m := metadataName.FindStringSubmatch(filepath.Base(requirement)); m != nil {
			projects = append(projects, python.Normalize(m[1]))
		}
		if requirementName.MatchString(requirement) && versionOrSource.MatchString(requirement) {
			projects = append(projects, projectOf(requirement))
		}
	}
	return projects
}

// constraintsFile holds each project at its version. "===" compares text, so it
// also takes a version that does not follow PEP 440.
func constraintsFile(versions map[string]string) []byte {
	var lines []byte
	for _, project := range slices.Sorted(maps.Keys(versions)) {
		lines = fmt.Appendf(lines, "%s===%s\n", project, versions[project])
	}
	return lines
}

var brokenConstraint = regexp.MustCompile(`\(constraint\) ([\w.-]+)===`)

// displacementRefusal explains pip's output, if pip gave up because of one of the
// held versions. Otherwise it returns nil.
func displacementRefusal(output string, held map[string]string) error {
	m := brokenConstraint.FindStringSubmatch(output)
	if m == nil {
		return nil
	}
	project := python.Normalize(m[1])
	why := fmt.Sprintf("this needs another %s than the %s that Salt came with, and saltup does not replace that unasked", project, held[project])
	if project == "salt" {
		return fmt.Errorf("this needs another Salt than %s. Choose a release of the library that fits, or install that Salt first",
			held[project])
	}
	for _, need := range dependsOn.FindAllStringSubmatch(output, -1) {
		if requirement := strings.TrimSpace(need[1]); projectOf(requirement) == project {
			return fmt.Errorf("%s. To ask for it, add `%s`", why, text.Command("--pip", requirement))
		}
	}
	return fmt.Errorf("%s. To ask for it, give %s and its version in another --pip", why, project)
}

var dependsOn = regexp.MustCompile(`(?m) depends on ([\w.-]+[<>=!~][^\s;]*)(?:;.*)?$`)
