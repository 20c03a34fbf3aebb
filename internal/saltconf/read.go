// Package saltconf reads Salt's configuration as Salt does, and writes YAML that
// Salt reads back unchanged.
package saltconf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sys/unix"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
)

// maxFiles limits how many files one configuration may include. Files that include each other by wildcards could
// otherwise multiply without end.
const maxFiles = 1000

// Config is the configuration of one role, merged from all of its files.
type Config struct {
	Role string
	// Instance is the id of a proxy, and empty for every other role.
	Instance string
	// Dir is the configuration directory.
	Dir string
	// Files are those that Salt opens, in its order, unreadable ones too.
	Files []string
	// Errors has one entry for each file that could not be used. The settings
	// are those of the other files.
	Errors []*Error

	host     *host.Host
	settings settings
}

// setting is the value of a top-level key, and the last place that set it.
type setting struct {
	value any
	Position
}

type settings map[string]setting

// Read merges a role's files in dir: the main one, those of default_include
// (minion.d/*.conf), then those of include. A missing file is no error.
func Read(h *host.Host, dir, role string) *Config { return ReadUnit(h, dir, salt.Unit{Role: role}) }

// ReadUnit is Read for one of a role's services. A proxy also reads the files in proxy.d/ID, last of all.
func ReadUnit(h *host.Host, dir string, unit salt.Unit) *Config {
	c := &Config{Role: unit.Role, Instance: unit.Instance, Dir: dir, host: h, settings: settings{}}
	names := []string{salt.Minion}
	switch unit.Role {
	case salt.Proxy:
		names = []string{salt.Proxy}
	case salt.Master, salt.API:
		names = []string{salt.Master}
	case salt.Syndic:
		names = []string{salt.Master, salt.Minion}
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		main := c.readFile(path)
		defaults, ok := main["default_include"]
		if !ok {
			defaults.value = name + ".d/*.conf"
		}
		maps.Copy(c.settings, main)
		maps.Copy(c.settings, c.include(defaults, []string{path}))
		maps.Copy(c.settings, c.include(main["include"], []string{path}))
		if pattern := scalarText(defaults.value); unit.Instance != "" && pattern != "" {
			defaults.value = filepath.Join(filepath.Dir(pattern), unit.Instance, filepath.Base(pattern))
			maps.Copy(c.settings, c.include(defaults, []string{path}))
		}
	}
	return c
}

// Dir returns the configuration directory of a daemon with these arguments and
// this environment, or usual when they name none.
func Dir(args, env []string, usual string) string {
	dir := cmp.Or((&host.Host{Env: env}).Getenv("SALT_CONFIG_DIR"), usual)
	for i, arg := range args {
		if (arg == "-c" || arg == "--config-dir") && i+1 < len(args) {
			dir = args[i+1]
		} else if value, ok := strings.CutPrefix(arg, "--config-dir="); ok {
			dir = value
		} else if strings.HasPrefix(arg, "-c/") {
			dir = arg[len("-c"):]
		}
	}
	// A unit may leave a variable for the init system to expand.
	if !filepath.IsAbs(dir) {
		return usual
	}
	return filepath.Clean(dir)
}

// include reads the files that a setting names. chain holds the files whose includes led here, to detect a loop. As in
// salt.config.include_config, the included files are merged deeply with each other, lists too, and the result then
// replaces the same top-level keys of the including file.
func (c *Config) include(patterns setting, chain []string) settings {
	result, merged := settings{}, &merger{}
	for _, pattern := range stringList(patterns.value) {
		for _, path := range c.glob(pattern, filepath.Dir(chain[len(chain)-1])) {
			switch {
			case slices.Contains(chain, path):
				c.Errors = append(c.Errors, &Error{patterns.Position, fmt.Errorf("%s includes itself", path)})
				continue
			case len(c.Files) >= maxFiles:
				c.Errors = append(c.Errors, &Error{Position{Path: path}, fmt.Errorf("more than %d files are included", maxFiles)})
				return result
			}
			file := c.readFile(path)
			maps.Copy(file, c.include(file["include"], append(slices.Clip(chain), path)))
			for key, next := range file {
				result[key] = setting{merged.child(key).merge(result[key].value, next.value), next.Position}
			}
		}
	}
	return result
}

// glob is Python's: a wildcard does not match a leading dot.
func (c *Config) glob(pattern, dir string) []string {
	if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
		pattern = filepath.Join("/root", rest)
	} else if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(dir, pattern)
	}
	hidden := func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
	if err := unix.Access(c.host.Path(filepath.Dir(pattern)), unix.R_OK); errors.Is(err, fs.ErrPermission) {
		c.Errors = append(c.Errors, &Error{Position{Path: filepath.Dir(pattern)}, fs.ErrPermission})
	}
	return slices.DeleteFunc(c.host.Glob(strings.ReplaceAll(pattern, "[!", "[^")), func(path string) bool {
		return hidden(path) && !hidden(pattern)
	})
}

func (c *Config) readFile(path string) settings {
	file := settings{}
	if _, err := c.host.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return file
	}
	c.Files = append(c.Files, path)
	root, fault := c.parseFile(path)
	if fault != nil {
		// Salt writes this file itself, and sets it aside when it does not parse.
		if !strings.HasSuffix(path, "_schedule.conf") {
			fault.Path = path
			c.Errors = append(c.Errors, fault)
		}
		return file
	}
	for _, pair := range Pairs(root) {
		file[pair.Key] = setting{Value(pair.Value), Position{path, pair.Line}}
	}
	return file
}

var errUTF16 = errors.New("the file is saved as UTF-16, and Salt reads only UTF-8")

func (c *Config) parseFile(path string) (*yaml.Node, *Error) {
	data, err := c.contents(path)
	if err != nil {
		return nil, &Error{Err: err}
	}
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return nil, &Error{Err: errUTF16}
	}
	root, fault := parse(data)
	if fault == nil && root.Kind != yaml.MappingNode && !isFalse(Value(root)) {
		fault = errorAt(root.Line, `the file must hold "name: value" lines, with a space after each colon`)
	}
	return root, fault
}

// isFalse reports whether Python would treat a value as false. Salt treats a file that holds only such a value as an
// empty file.
func isFalse(value any) bool {
	return slices.ContainsFunc([]any{nil, false, "", []any{}}, func(empty any) bool { return fingerprint(value) == fingerprint(empty) })
}

// contents reads a file, but at most one byte more than MaxSize, so that Parse can tell that it is too large. It does
// not block on a named pipe.
func (c *Config) contents(path string) ([]byte, error) {
	info, err := c.host.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errors.New("the link leads nowhere")
	case err != nil:
		return nil, withoutPath(err)
	case info.Mode()&fs.ModeCharDevice != 0:
		return nil, nil // A link to /dev/null switches a file off.
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	}
	file, err := c.host.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxSize+1))
}

func withoutPath(err error) error { return cmp.Or(errors.Unwrap(err), err) }
