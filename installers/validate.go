package installers

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

func usagef(format string, args ...any) error { return &UsageError{fmt.Sprintf(format, args...)} }

// Validate returns a *UsageError for a request that is wrong on any machine.
func (r Request) Validate() error {
	_, err := r.normalised()
	return err
}

// normalised returns the request with one spelling for each value, and an empty
// Method for "auto".
func (r Request) normalised() (Request, error) {
	for _, check := range []func() error{r.checkRoles, r.checkNames, r.checkSources, r.checkPaths, r.checkMethod, r.checkExtras} {
		if err := check(); err != nil {
			return r, &UsageError{err.Error()}
		}
	}
	return r, nil
}

func (r *Request) checkRoles() error {
	var roles []string
	for role := range strings.SplitSeq(strings.ToLower(strings.Join(r.Roles, ",")), ",") {
		if role = strings.TrimPrefix(strings.TrimSpace(role), "salt-"); role == "" {
			continue
		}
		if !slices.Contains(salt.Roles(), role) {
			return fmt.Errorf("%q is not a role: give %s", role, text.List(salt.Roles(), "or"))
		}
		// These two work only beside a master.
		if roles = append(roles, role); role == "syndic" || role == "api" {
			roles = append(roles, "master")
		}
	}
	if r.Roles = inStartOrder(roles); len(roles) == 0 || slices.Contains(roles, "minion") {
		return nil
	}
	if r.ID != "" || (r.Master != "" && !slices.Contains(roles, "syndic")) {
		return errors.New("--master and --id are a minion's settings, and no minion was asked for: add minion to --role")
	}
	return nil
}

func inStartOrder(roles []string) []string {
	return slices.DeleteFunc(salt.Roles(), func(role string) bool { return !slices.Contains(roles, role) })
}

func (r *Request) checkNames() error {
	if _, err := parseWant(r.Version); err != nil {
		return err
	}
	for _, master := range r.masters() {
		if _, err := saltconf.ParseMaster(master); err != nil {
			return fmt.Errorf("--master: %w", err)
		}
	}
	if !salt.IsMinionID(r.ID) {
		return fmt.Errorf("--id %q cannot name a key on the master: give a file name, without slashes or control characters", r.ID)
	}
	if r.Settle < 0 {
		return errors.New("--settle cannot be negative: give a time such as 2s, or 0")
	}
	return nil
}

// masters returns the hosts of Master, which commas may separate.
func (r Request) masters() []string {
	if r.Master == "" {
		return nil
	}
	hosts := strings.Split(r.Master, ",")
	for i := range hosts {
		hosts[i] = strings.TrimSpace(hosts[i])
	}
	return hosts
}

func (r *Request) checkSources() (err error) {
	for _, option := range [][2]string{{"--repo", r.Repo}, {"--index-url", r.IndexURL}} {
		if _, err := fetch.ParseURL(option[1]); option[1] != "" && err != nil {
			return fmt.Errorf("%s: %w", option[0], err)
		}
	}
	if r.KeyFingerprint != "" {
		if r.KeyFingerprint, err = repo.ParseFingerprint(r.KeyFingerprint); err != nil {
			return fmt.Errorf("--key-fingerprint: %w", err)
		}
	}
	if r.SHA256 != "" {
		if r.SHA256, err = fetch.ParseDigest(r.SHA256); err != nil {
			return fmt.Errorf("--sha256: %w", err)
		}
	}
	if r.GitURL != "" && r.GitRef == "" {
		return errors.New("--git-url needs a branch, a tag or a commit: add --git REF")
	}
	if r.GitRef != "" && r.Version != "" {
		return errors.New("a git ref is its own version: give VERSION or --git, not both")
	}
	for _, word := range []string{r.GitRef, r.GitURL} {
		if strings.HasPrefix(word, "-") || strings.ContainsFunc(word, unicode.IsSpace) {
			return fmt.Errorf("%q is neither a git ref nor a git URL", text.RedactURL(word))
		}
	}
	// pip and git would take the start of such a password for a port, and print it.
	for _, address := range append([]string{r.GitURL}, r.Pip...) {
		if text.HasUnescapedLogin(address) {
			return fmt.Errorf("%q is not a usable URL: percent-encode any of / ? # @ and space in the user name and password", text.RedactURL(address))
		}
	}
	return nil
}

// checkPaths lets through only the paths that the engine can store and read back.
func (r *Request) checkPaths() (err error) {
	for _, file := range r.Files {
		for _, path := range append([]string{file.Path}, file.PrivateDirs...) {
			if !filepath.IsAbs(path) || filepath.Clean(path) != path {
				return fmt.Errorf("%q cannot be the place of a file: give a clean, absolute path", path)
			}
		}
	}
	if strings.Contains(r.Python, "/") {
		r.Python, err = filepath.Abs(r.Python)
	}
	for _, path := range []*string{&r.From, &r.VenvDir, &r.ConfigDir} {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	return err
}

// checkMethod also takes the method from the options that only one method has.
func (r *Request) checkMethod() error {
	if r.Method = strings.ToLower(strings.TrimSpace(r.Method)); r.Method == "auto" {
		r.Method = ""
	}
	if !slices.Contains([]string{"", salt.Package, salt.Onedir, salt.Venv}, r.Method) {
		return fmt.Errorf("%q is not a method: give auto, package, onedir or venv", r.Method)
	}
	for _, option := range []struct{ name, value, method string }{
		{"--from", r.From, salt.Onedir}, {"--sha256", r.SHA256, salt.Onedir}, {"--git", r.GitRef, salt.Venv},
		{"--python", r.Python, salt.Venv}, {"a directory for the venv", r.VenvDir, salt.Venv},
	} {
		switch {
		case option.value == "" || r.Method == option.method:
		case r.Method == "":
			r.Method = option.method
		default:
			return fmt.Errorf("%s goes with the %s method, not with %s: leave one of them out", option.name, option.method, r.Method)
		}
	}
	if r.Root != "" && !r.DryRun && r.Method != "" && r.Method != salt.Onedir {
		return rootRefusal(r.Root, r.Method)
	}
	return nil
}

func rootRefusal(root, method string) error {
	return usagef("--root builds an image only with --method onedir. For the %s method, copy saltup into the image and run it there: `%s`",
		method, text.Command("chroot", root, "saltup", "install", "--method", method))
}

func (r *Request) checkExtras() error {
	for _, requirement := range r.Pip {
		if name := strings.TrimSpace(requirement); name == "" || name[0] == '-' || strings.ContainsFunc(name, unicode.IsControl) {
			return fmt.Errorf("--pip %q is not a library: give a name such as pygit2, or pygit2==1.14.1", text.Redact(requirement))
		}
	}
	for _, name := range r.Packages {
		if err := pkgmgr.CheckName(name); err != nil {
			return err
		}
	}
	if r.Root != "" && !r.DryRun && len(r.Pip)+len(r.Packages) > 0 {
		return usagef("--root only places files, and cannot add libraries. Copy saltup into the image and run it there: `%s`",
			text.Command("chroot", r.Root, "saltup", "install", "--pip", "PACKAGE"))
	}
	return nil
}
