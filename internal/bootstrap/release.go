package bootstrap

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/saltup/saltup/internal/salt"
)

var releaseLine = regexp.MustCompile(`^3\d{3}$`)

// readType reads the install type and its argument.
func (t *translation) readType() error {
	if len(t.words) > 2 {
		return fmt.Errorf("too many arguments: %q comes after the install type and its version", t.words[2])
	}
	words := append(t.words[:len(t.words):len(t.words)], "", "")
	kind, argument := cmp.Or(words[0], "stable"), words[1]
	switch kind {
	case "stable", "onedir":
		// Both mean the platform's usual method: the script installs Salt's debs
		// and rpms for either, since those hold a onedir.
		t.request.Version = argument
	case "latest", "default":
		t.request.Version = "latest"
		if argument != "" && argument != "latest" {
			t.warnOfNoEffect(fmt.Sprintf("%q", argument), "the type "+kind+" takes no version; use `stable "+argument+"`")
		}
	case "testing":
		if argument != "" {
			return errors.New("too many arguments: the install type testing takes no version")
		}
		t.warnOfNoEffect("The type testing", "EPEL no longer carries Salt, so the stable release is installed")
	case "onedir_rc":
		if v, _ := salt.ParseVersion(argument); v.Candidate == 0 {
			return errors.New("a release candidate is only installed by its exact name: give one, as in `onedir_rc 3009.0rc1`")
		}
		t.request.Version = argument
	case "git":
		t.request.Method, t.request.GitRef = salt.Venv, cmp.Or(argument, "master")
		if releaseLine.MatchString(argument) {
			t.request.GitRef += ".x"
		}
	default:
		return fmt.Errorf("unknown install type %q: use stable, onedir, onedir_rc, latest or git", kind)
	}
	return checkVersion(t.request.Version)
}

func checkVersion(version string) error {
	if version == "" || version == "latest" || version == "lts" {
		return nil
	}
	switch v, err := salt.ParseVersion(version); {
	case err != nil:
		return fmt.Errorf("unknown version %q: give latest, lts, a line such as 3006, or a release such as 3006.9", version)
	case v.Line < salt.OldestHostedLine:
		return fmt.Errorf("version %s is not available: Salt's repository has nothing older than %d", version, salt.OldestHostedLine)
	}
	return nil
}
