package mirror

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	pep440 "github.com/aquasecurity/go-pep440-version"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// Request says what to copy, and where to. What it leaves empty is as the mirror was last asked, or else the default.
type Request struct {
	Dir string
	repo.Asked
	// DryRun plans without taking the lock or writing anything.
	DryRun bool
	// Getenv supplies the variables for proxies, certificates and pip's index.
	Getenv func(string) string
	// Notify hears what the planning is waiting for.
	Notify func(string)
}

// UsageError is a request that is wrong in itself, whatever the repository holds.
type UsageError struct{ error }

// methodKinds holds the kinds of files that each method takes. The last two narrow "package" to one family.
var methodKinds = map[string][]repo.Kind{
	salt.Onedir:  {repo.Onedir},
	salt.Package: {repo.Deb, repo.RPM},
	"deb":        {repo.Deb},
	"rpm":        {repo.RPM},
}

var (
	methodSpellings = map[string]string{
		"onedir": salt.Onedir, "package": salt.Package, "deb": "deb", "apt": "deb", "rpm": "rpm", "dnf": "rpm", "yum": "rpm",
	}
	archSpellings = map[string]string{
		"amd64": "amd64", "x86_64": "amd64", "x86-64": "amd64", "x64": "amd64",
		"arm64": "arm64", "aarch64": "arm64", "armv8": "arm64", "arm64v8": "arm64",
	}
	// machineNames holds each CPU's name in rpms and wheels, which is the one that uname prints.
	machineNames = map[string]string{"amd64": "x86_64", "arm64": "aarch64"}
)

// normalize checks the request, and gives each value its one spelling.
func (r *Request) normalize() (err error) {
	if strings.TrimSpace(r.Dir) == "" || strings.Contains(r.Dir, "://") {
		return fmt.Errorf("%q is not the path of a folder to make the mirror in", text.Redact(r.Dir))
	}
	if r.Dir, err = filepath.Abs(r.Dir); err != nil {
		return err
	}
	var versionsErr, methodsErr, archesErr, keyErr error
	r.Versions, versionsErr = normalizeWords(r.Versions, func(word string) (string, error) {
		want, err := salt.ParseWant(word)
		return want.String(), err
	})
	r.Methods, methodsErr = normalizeWords(r.Methods, spelledAs(methodSpellings,
		"--method %q cannot be mirrored: give onedir or package, or deb or rpm for one family's packages"))
	r.Arches, archesErr = normalizeWords(r.Arches, spelledAs(archSpellings,
		"--arch %q: Salt is built only for amd64 (x86_64) and arm64 (aarch64)"))
	if r.KeyFingerprint != "" {
		if r.KeyFingerprint, keyErr = repo.ParseFingerprint(r.KeyFingerprint); keyErr != nil {
			keyErr = fmt.Errorf("--key-fingerprint: %w", keyErr)
		}
	}
	for _, line := range r.Pip {
		if _, err := parseRequirement(line); err != nil {
			return err
		}
	}
	return cmp.Or(versionsErr, methodsErr, archesErr, keyErr, checkURL("--repo", r.Repo), checkURL("--index-url", r.IndexURL))
}

// normalizeWords splits a list at commas and spaces, and returns each word once, as normalize spells it.
func normalizeWords(list []string, normalize func(string) (string, error)) ([]string, error) {
	var words []string
	for word := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(list, " "), ",", " ")) {
		word, err := normalize(word)
		if err != nil {
			return nil, err
		}
		words = appendNew(words, word)
	}
	return words, nil
}

func spelledAs(spellings map[string]string, complaint string) func(string) (string, error) {
	return func(word string) (string, error) {
		if name, known := spellings[strings.ToLower(word)]; known {
			return name, nil
		}
		return "", fmt.Errorf(complaint, word)
	}
}

func checkURL(flag, address string) error {
	if _, err := fetch.ParseURL(address); address != "" && err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	return nil
}

// parseRequirement reads a --pip that names a project on an index. A mirror has no place for a path or a URL.
func parseRequirement(line string) (python.Requirement, error) {
	r, ok := python.ParseRequirement(line)
	if ok && r.Specifier != "" {
		_, err := pep440.NewSpecifiers(r.Specifier)
		ok = err == nil && strings.ContainsAny(r.Specifier[:1], "<>=!~")
	}
	if !ok || r.URL != "" || strings.HasSuffix(r.Name, ".whl") || strings.HasSuffix(r.Name, ".tar.gz") {
		return r, errors.New("--pip " + text.Command(line) + " is not a project on an index: write it as pymysql or 'pymysql[rsa]>=1.1'")
	}
	return r, nil
}

// inherit fills what the request leaves empty from what the mirror was asked before, and then from the defaults.
// The methods stay empty when nobody has named any: a repository need not have all of them then.
func (r *Request) inherit(before repo.Asked) {
	firstOf := func(lists ...[]string) []string {
		at := slices.IndexFunc(lists, func(list []string) bool { return len(list) > 0 })
		return lists[max(at, 0)]
	}
	r.Versions = firstOf(r.Versions, before.Versions, []string{"latest"})
	r.Methods = firstOf(r.Methods, before.Methods)
	r.Arches = firstOf(r.Arches, before.Arches, []string{cmp.Or(archSpellings[runtime.GOARCH], "amd64")})
	r.Repo = cmp.Or(r.Repo, before.Repo)
	r.IndexURL = cmp.Or(r.IndexURL, before.IndexURL, r.Getenv("PIP_INDEX_URL"))
}

// kindGroups returns the kinds to copy. The repository must have a release in at least one kind of each group.
func (r *Request) kindGroups() [][]repo.Kind {
	if len(r.Methods) == 0 {
		return [][]repo.Kind{{repo.Onedir, repo.Deb, repo.RPM}}
	}
	var groups [][]repo.Kind
	for _, method := range r.Methods {
		groups = append(groups, methodKinds[method])
	}
	return groups
}

// appendNew appends the values that a list does not have yet.
func appendNew[T comparable](list []T, values ...T) []T {
	for _, value := range values {
		if !slices.Contains(list, value) {
			list = append(list, value)
		}
	}
	return list
}
