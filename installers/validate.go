package installers

import (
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

func usagef(field, format string, args ...any) error {
	return &UsageError{Field: field, message: fmt.Sprintf(format, args...)}
}

// Validate returns a *UsageError for a request that is wrong on any machine.
func (r Request) Validate() error {
	_, err := r.normalised()
	return err
}

// normalised returns the request with one spelling for each value, and an empty
// Method for "auto".
func (r Request) normalised() (Request, error) {
	for _, check := range []func() error{
		r.checkProxies, r.checkRoles, r.checkNames, r.checkIdentity, r.checkSettings, r.checkSources, r.checkPaths, r.checkMethod,
		r.checkExtras,
	} {
		if err := check(); err != nil {
			return r, err
		}
	}
	return r, nil
}

// roleNames returns the roles in a field's value, which may hold lists with commas.
func roleNames(field string, values []string) (roles []string, err error) {
	for name := range strings.SplitSeq(strings.ToLower(strings.Join(values, ",")), ",") {
		if name = strings.TrimPrefix(strings.TrimSpace(name), "salt-"); name == "" {
			continue
		}
		if !slices.Contains(salt.Roles(), name) {
			return nil, usagef(field, "%q is not a role: give %s", name, text.List(salt.Roles(), "or"))
		}
		roles = append(roles, name)
	}
	return salt.InStartOrder(roles), nil
}

func (r *Request) checkRoles() error {
	roles, err := roleNames("Roles", r.Roles)
	if err != nil {
		return err
	}
	if r.RemoveRoles, err = roleNames("RemoveRoles", r.RemoveRoles); err != nil {
		return err
	}
	for _, name := range roles {
		roles = append(roles, salt.RoleNamed(name).Needs)
	}
	for _, name := range r.RemoveRoles {
		implied := (name == salt.Minion && (r.Masterless || r.needsMinionBeside(roles))) || (name == salt.Proxy && len(r.Proxies) > 0)
		if slices.Contains(roles, name) || implied {
			return usagef("RemoveRoles", "Request.RemoveRoles names the %s, and the rest of the request needs one: "+
				"leave one of them out", name)
		}
	}
	r.Roles = salt.InStartOrder(roles)
	if len(roles) > 0 && !slices.Contains(roles, salt.Minion) && !r.Masterless && r.needsMinionBeside(roles) {
		return usagef("Roles", "Request.Master and Request.ID are a minion's settings, and no minion was asked for: "+
			"add minion to Request.Roles")
	}
	return nil
}

// needsMinionBeside reports whether the request has a setting that, given these other roles, only a minion can use.
func (r Request) needsMinionBeside(roles []string) bool {
	usesMaster := slices.ContainsFunc(roles, func(name string) bool { return salt.RoleNamed(name).MasterSetting != "" })
	return r.ID != "" || (r.Master != "" && !usesMaster && len(r.Proxies) == 0)
}

func (r *Request) checkNames() error {
	if _, err := salt.ParseWant(r.Version); err != nil {
		return usagef("Version", "%v", err)
	}
	for _, master := range r.masters() {
		if _, err := saltconf.ParseMaster(master); err != nil {
			return usagef("Master", "Request.Master: %v", err)
		}
	}
	if !salt.IsMinionID(r.ID) {
		return usagef("ID", "Request.ID %q cannot name a key on the master: give a file name, without slashes or control characters", r.ID)
	}
	if r.Wait < 0 {
		return usagef("Wait", "Request.Wait cannot be negative: give a time such as 2m, or 0")
	}
	if r.Settle < 0 {
		return usagef("Settle", "Request.Settle cannot be negative: give a time such as 2s, or 0")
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
	for _, option := range [][2]string{{"Repo", r.Repo}, {"IndexURL", r.IndexURL}} {
		if _, err := fetch.ParseURL(option[1]); option[1] != "" && err != nil {
			return usagef(option[0], "Request.%s: %v", option[0], err)
		}
	}
	if r.KeyFingerprint != "" {
		if r.KeyFingerprint, err = repo.ParseFingerprint(r.KeyFingerprint); err != nil {
			return usagef("KeyFingerprint", "Request.KeyFingerprint: %v", err)
		}
	}
	if r.SHA256 != "" {
		if r.SHA256, err = fetch.ParseDigest(r.SHA256); err != nil {
			return usagef("SHA256", "Request.SHA256: %v", err)
		}
	}
	if r.GitURL != "" && r.GitRef == "" {
		return usagef("GitURL", "Request.GitURL needs a branch, a tag or a commit: add Request.GitRef REF")
	}
	if r.GitRef != "" && r.Version != "" {
		return usagef("GitRef", "a git ref is its own version: give Request.Version or Request.GitRef, not both")
	}
	for _, word := range []string{r.GitRef, r.GitURL} {
		if strings.HasPrefix(word, "-") || strings.ContainsFunc(word, unicode.IsSpace) {
			return usagef("", "%q is neither a git ref nor a git URL", text.RedactURL(word))
		}
	}
	// pip and git would take the start of such a password for a port, and print it.
	for _, address := range append([]string{r.GitURL}, r.Pip...) {
		if text.HasUnescapedLogin(address) {
			return usagef("", "%q is not a usable URL: percent-encode any of / ? # @ and space in the user name and password",
				text.RedactURL(address))
		}
	}
	return nil
}

// checkPaths lets through only the paths that the engine can store and read back.
func (r *Request) checkPaths() (err error) {
	for _, file := range r.Files {
		for _, path := range append([]string{file.Path}, file.PrivateDirs...) {
			if !filepath.IsAbs(path) || filepath.Clean(path) != path {
				return usagef("Files", "%q cannot be the place of a file: give a clean, absolute path", path)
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
	if err != nil {
		return usagef("", "%v", err)
	}
	return nil
}

// checkMethod also infers the method from a field that only one method uses.
func (r *Request) checkMethod() error {
	if r.Method = strings.ToLower(strings.TrimSpace(r.Method)); r.Method == "auto" {
		r.Method = ""
	}
	if !slices.Contains([]string{"", salt.Package, salt.Onedir, salt.Venv}, r.Method) {
		return usagef("Method", "%q is not a method: give auto, package, onedir or venv", r.Method)
	}
	for _, option := range []struct{ field, value, method string }{
		{"From", r.From, salt.Onedir}, {"SHA256", r.SHA256, salt.Onedir}, {"GitRef", r.GitRef, salt.Venv},
		{"Python", r.Python, salt.Venv}, {"VenvDir", r.VenvDir, salt.Venv},
	} {
		switch {
		case option.value == "" || r.Method == option.method:
		case r.Method == "":
			r.Method = option.method
		default:
			return usagef(option.field, "Request.%s goes with the %s method, not with %s: leave one of them out",
				option.field, option.method, r.Method)
		}
	}
	if r.Root != "" && !r.DryRun && r.Method != "" && r.Method != salt.Onedir {
		return imageRefusal(r.Method)
	}
	return nil
}

func imageRefusal(method string) error {
	return usagef("Root", "Request.Root builds an image only with Request.Method onedir. "+
		"For the %s method, copy saltup into the image and run it there", method)
}

func (r *Request) checkExtras() error {
	for _, requirement := range r.Pip {
		if name := strings.TrimSpace(requirement); name == "" || name[0] == '-' || strings.ContainsFunc(name, unicode.IsControl) {
			return usagef("Pip", "Request.Pip %q is not a library: give a name such as pygit2, or pygit2==1.14.1",
				text.Redact(requirement))
		}
	}
	for _, name := range r.Packages {
		if err := pkgmgr.CheckName(name); err != nil {
			return usagef("Packages", "%v", err)
		}
	}
	if r.Root != "" && !r.DryRun && len(r.Pip)+len(r.Packages) > 0 {
		return usagef("Root", "Request.Root only places files, and cannot add libraries. Copy saltup into the image and run it there")
	}
	return nil
}
