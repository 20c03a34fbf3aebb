package python

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
)

// Launcher is a program, and the interpreter that it runs on.
type Launcher struct {
	// Path is the program as it was found.
	Path string
	// Script is the Python file behind the program's links and wrappers. Module is a module that the script or a
	// wrapper runs by name, as with -m. Either may be empty.
	Script, Module string
	// Python is the interpreter, as the launcher names it. It may not exist.
	Python string
	// Flags are the interpreter's options that change what it imports.
	Flags []string
	// Env is what the wrappers add to the environment.
	Env []string
	// Thin is true when the program's code is in a module that the launcher calls.
	Thin bool

	// entry is the console script that a setuptools launcher looks up as it runs.
	entry string
	// code is what a wrapper runs with -c.
	code string
	// dir is where a wrapper goes before it starts Python, or empty.
	dir string
	// setsPath is true when the script changes the module path.
	setsPath bool
}

// Setup returns the tasks to do before an import, so that the probe finds modules where the launcher would.
func (l Launcher) Setup() []Task {
	if !l.setsPath {
		return nil
	}
	return []Task{{"prepare", l.Script}}
}

// Tasks returns the tasks that import what the launcher imports before it runs anything.
func (l Launcher) Tasks() []Task {
	var tasks []Task
	if l.Script != "" {
		tasks = append(tasks, Task{"script", l.Script})
	}
	if l.entry != "" {
		tasks = append(tasks, Task{"entry", l.entry})
	}
	if l.Module != "" {
		tasks = append(tasks, Task{"module", l.Module})
	}
	if l.code != "" {
		tasks = append(tasks, Task{"code", l.code})
	}
	return tasks
}

// Names returns the names after which the program may call its groups of plug-ins: its own, and those of the modules
// that a generated launcher calls.
func (l Launcher) Names(h *host.Host) (names []string) {
	project, _, _ := strings.Cut(l.entry, "=")
	candidates := []string{strings.TrimSuffix(filepath.Base(l.Path), ".py"), project, Top(l.Module)}
	if l.Thin && l.entry == "" {
		for _, st := range imports(h.ReadText(l.Script) + l.code) {
			candidates = append(candidates, Top(st.module))
		}
	}
	for _, name := range candidates {
		if name = strings.ReplaceAll(strings.Trim(name, "_"), "-", "_"); IsModuleName(name) && !cause.IsStandard(name) {
			names = lists.Union(names, name)
		}
	}
	return names
}

// ErrNotPython marks a program that does not lead to a Python interpreter.
var ErrNotPython = errors.New("not a Python program")

var (
	interpreterName = regexp.MustCompile(`(?i)^(?:python|pypy|platform-python)[\d.]*[dmtu]*$`)
	shellName       = regexp.MustCompile(`^(?:ba|da|a|k|z)?sh$`)
	loadEntryPoint  = regexp.MustCompile(`load_entry_point\(\s*['"]([\w.-]+)[^'"]*['"],\s*['"]console_scripts['"],\s*['"]([^'"]+)['"]`)
	callsMain       = regexp.MustCompile(`(?m)^\s*(?:sys\.exit\()?[\w.]+\(\)\)?\s*$`)
	definition      = regexp.MustCompile(`(?m)^(?:def|class) `)
	runsByName      = regexp.MustCompile(`\b(?:run_module|import_module)\(['"]([\w.]+)['"]`)
	isolatingFlags  = regexp.MustCompile(`[IEsSP]`)
)

// IsInterpreter reports whether path has the name of a Python.
func IsInterpreter(path string) bool { return interpreterName.MatchString(filepath.Base(path)) }

// maxWrappers bounds a chain of wrappers, which may be a loop.
const maxWrappers = 8

// Follow finds the interpreter of a program through links, shebangs, env and
// shell wrappers, such as the onedir's preamble. It does not run the program, but it does ask the
// version manager behind a shim: give it a Host that runs commands as the right user.
func Follow(ctx context.Context, h *host.Host, path string) (Launcher, error) {
	l := Launcher{Path: path}
	for range maxWrappers {
		file, err := h.Resolve(path)
		if err != nil {
			return l, err
		}
		data, err := h.ReadStart(file, 64<<10)
		if err != nil {
			return l, err
		}
		command, err := l.command(h, path, file, string(data))
		if err != nil {
			return l, err
		}
		if strings.Contains(command[0], "/") {
			command[0] = from(l.dir, command[0])
		}
		program := cmp.Or(l.lookPath(h, command[0]), command[0])
		if target, _ := h.Resolve(program); IsInterpreter(strings.TrimSuffix(program, "\r")) || IsInterpreter(target) {
			return l, l.settle(h, program, command[1:])
		}
		switch {
		case slices.Contains(command[1:], file) || !filepath.IsAbs(program):
			return l, fmt.Errorf("%s is %w: it runs on %s", path, ErrNotPython, command[0])
		case len(command) > 2 && command[1] == "exec":
			// These are the shims of pyenv and asdf, which choose the real program only as they run.
			if path, err = h.Query(ctx, program, "which", command[2]); err != nil {
				return l, err
			}
		default:
			path = program
		}
	}
	return l, fmt.Errorf("%s is %w: its wrappers call each other", l.Path, ErrNotPython)
}

// FollowCommand is Follow for a command line, which may name env or an interpreter
// before the program.
func FollowCommand(ctx context.Context, h *host.Host, command []string) (Launcher, error) {
	var l Launcher
	if command = l.withoutEnv(command); len(command) == 0 {
		return l, ErrNotPython
	}
	l.Path = cmp.Or(l.lookPath(h, command[0]), command[0])
	if IsInterpreter(l.Path) {
		err := l.settle(h, l.Path, command[1:])
		l.Path = cmp.Or(l.Script, l.Path)
		return l, err
	}
	inner, err := Follow(ctx, &host.Host{Root: h.Root, Env: slices.Concat(h.Env, l.Env), Runner: h.Runner}, l.Path)
	inner.Env = append(l.Env, inner.Env...)
	return inner, err
}

// command returns the command line that really runs when a file is started, after the kernel, env and a shell have each
// had their turn.
func (l *Launcher) command(h *host.Host, path, file, source string) ([]string, error) {
	first, _, _ := strings.Cut(source, "\n")
	line, ok := strings.CutPrefix(first, "#!")
	// A carriage return is no separator here: the kernel takes it as part of the name.
	words := l.withoutEnv(strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' }))
	switch {
	case strings.HasPrefix(source, "\x7fELF"):
		return nil, fmt.Errorf("%s is %w: it is compiled", path, ErrNotPython)
	case strings.HasPrefix(source, "\ufeff#!") && !strings.HasSuffix(file, ".py"):
		return nil, fmt.Errorf("%s is %w to the kernel: a byte-order mark hides its first line", path, ErrNotPython)
	case !ok && strings.HasSuffix(file, ".py"):
		return []string{"python3", file}, nil
	case !ok || len(words) == 0:
		return nil, fmt.Errorf("%s is %w: its first line names no interpreter", path, ErrNotPython)
	case !shellName.MatchString(filepath.Base(words[0])):
		return append(words, file), nil
	}
	command, env, dir := handOver(h, path, source)
	l.Env, l.dir = append(l.Env, env...), cmp.Or(dir, l.dir)
	if command = l.withoutEnv(command); len(command) == 0 {
		return nil, fmt.Errorf("%s is %w: it is a shell script", path, ErrNotPython)
	}
	return command, nil
}

// withoutEnv takes env and its options off a command, and keeps its settings.
func (l *Launcher) withoutEnv(words []string) []string {
	if len(words) == 0 || filepath.Base(words[0]) != "env" {
		return words
	}
	for words = words[1:]; len(words) > 0; words = words[1:] {
		switch word := words[0]; {
		case word == "-u" && len(words) > 1:
			words = words[1:]
		case strings.HasPrefix(word, "-"):
		case strings.Contains(word, "="):
			l.Env = append(l.Env, word)
		default:
			return words
		}
	}
	return nil
}

func (l *Launcher) lookPath(h *host.Host, name string) string {
	wrapped := host.Host{Root: h.Root, Env: slices.Concat(h.Env, l.Env)}
	return wrapped.LookPath(name)
}

// settle reads the interpreter's command line, and fills in the launcher's flags and its script, module or code.
func (l *Launcher) settle(h *host.Host, python string, args []string) error {
	l.Python = python
	if filepath.IsAbs(python) {
		l.Python = filepath.Clean(python)
	}
	for ; len(args) > 0; args = args[1:] {
		switch arg := args[0]; {
		case arg == "-c" && len(args) > 1:
			l.code, l.Thin = args[1], true
			return nil
		case arg == "-m" && len(args) > 1:
			l.Module, l.Thin = args[1], true
			return nil
		case (arg == "-W" || arg == "-X") && len(args) > 1:
			args = args[1:]
		case strings.HasPrefix(arg, "-W"), strings.HasPrefix(arg, "-X"), arg == "\r":
		case strings.HasPrefix(arg, "-"):
			for _, flag := range isolatingFlags.FindAllString(arg, -1) {
				l.Flags = append(l.Flags, "-"+flag)
			}
		default:
			var err error
			if l.Script, err = h.Resolve(from(l.dir, arg)); err != nil {
				return err
			}
			source := h.ReadText(l.Script)
			if m := loadEntryPoint.FindStringSubmatch(source); m != nil {
				l.entry = m[1] + "=" + m[2]
			}
			if m := runsByName.FindStringSubmatch(source); m != nil && !definition.MatchString(source) {
				l.Module = m[1]
			}
			l.setsPath = strings.Contains(source, "sys.path") || strings.Contains(source, "addsitedir")
			l.Thin = l.entry != "" || (callsMain.MatchString(source) && !definition.MatchString(source))
			return nil
		}
	}
	return nil
}
