package python

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/saltup/saltup/internal/host"
)

// handOver reads a shell script, without running any of it, up to the command
// that it passes its arguments to. It returns that command, the variables that
// the script exports for it, and the directory that it changed to, if any.
// Conditions, loops and functions are passed over.
func handOver(h *host.Host, path, source string) (command, env []string, dir string) {
	s := &shell{host: h, vars: map[string]string{"0": path, "BASH_SOURCE": path}}
	s.config = &expand.Config{Env: expand.FuncEnviron(s.get), CmdSubst: s.substitute}
	if command = s.read(source); command == nil {
		return nil, nil, ""
	}
	return command, s.exported, s.dir
}

func (s *shell) read(source string) (command []string) {
	// The script is parsed one statement at a time, because a shell preamble may be followed by Python, which does not
	// parse.
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(source)) {
		if err != nil {
			break
		}
		if command = s.follow(statement); command != nil {
			break
		}
	}
	return command
}

// follow returns the command to which a statement hands over, or nil.
func (s *shell) follow(statement *syntax.Stmt) (command []string) {
	switch node := statement.Cmd.(type) {
	case *syntax.DeclClause:
		s.assign(node.Args, node.Variant.Value == "export")
	case *syntax.BinaryCmd:
		// In `cd DIR && exec ...` and `cd DIR || exit`, the cd is taken to succeed.
		if call, ok := node.X.Cmd.(*syntax.CallExpr); ok && s.prepare(s.words(call)) && node.Op == syntax.AndStmt {
			return s.follow(node.Y)
		}
	case *syntax.CallExpr:
		words := s.words(node)
		final := !s.prepare(words) && len(words) > 0 && (words[0] == "exec" || passesArguments(node)) && words[0] != "set"
		if len(node.Args) == 0 || final {
			s.assign(node.Assigns, final)
		}
		if final && words[0] == "exec" {
			words = words[1:]
		}
		if final && len(words) > 0 {
			return words
		}
	}
	return nil
}

// prepare does a cd or reads a sourced file, and reports whether the command was one.
func (s *shell) prepare(words []string) bool {
	if len(words) < 2 || !slices.Contains([]string{"cd", ".", "source"}, words[0]) {
		return false
	}
	switch path := from(s.dir, words[len(words)-1]); {
	case !filepath.IsAbs(path):
	case words[0] == "cd":
		s.dir = path
	case filepath.Base(path) == "activate":
		// A venv's activate script finds its directory in ways that this small shell cannot follow.
		s.vars["PATH"] = filepath.Dir(path) + ":" + s.get("PATH")
		s.exported = append(s.exported, "PATH="+s.vars["PATH"])
	case s.sourced < maxWrappers:
		s.sourced++
		s.read(s.host.ReadText(path))
	}
	return true
}

// from resolves a relative path against a directory. The directory is empty when it is unknown.
func from(dir, path string) string {
	if dir == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func passesArguments(call *syntax.CallExpr) (passes bool) {
	syntax.Walk(call, func(node syntax.Node) bool {
		if p, ok := node.(*syntax.ParamExp); ok && p.Param != nil && (p.Param.Value == "@" || p.Param.Value == "*") {
			passes = true
		}
		return true
	})
	return passes
}

// shell imitates the small part of a shell that wrappers use to find their interpreter.
type shell struct {
	host     *host.Host
	config   *expand.Config
	vars     map[string]string
	exported []string
	dir      string
	// sourced counts the files that were read, which may source each other.
	sourced int
}

func (s *shell) get(name string) string {
	if value, ok := s.vars[name]; ok {
		return value
	}
	return s.host.Getenv(name)
}

func (s *shell) assign(assigns []*syntax.Assign, export bool) {
	for _, a := range assigns {
		if a.Name == nil {
			continue
		}
		if a.Value != nil {
			s.vars[a.Name.Value], _ = expand.Literal(s.config, a.Value)
		}
		// A variable that came with the environment stays exported.
		if export || s.host.Getenv(a.Name.Value) != "" {
			s.exported = append(s.exported, a.Name.Value+"="+s.get(a.Name.Value))
		}
	}
}

// words returns a command's arguments, or nil when one uses a feature that this shell does not imitate.
func (s *shell) words(call *syntax.CallExpr) []string {
	// Expansion keeps state in its Config, and a command substitution expands words itself, so each call needs its own.
	config := &expand.Config{Env: s.config.Env, CmdSubst: s.substitute}
	var words []string
	for _, arg := range call.Args {
		word, err := expand.Literal(config, arg)
		if err != nil {
			return nil
		}
		if word != "" {
			words = append(words, word)
		}
	}
	return words
}

// substitute works out $(...) for the commands that turn $0 into a directory.
func (s *shell) substitute(w io.Writer, node *syntax.CmdSubst) error {
	var result string
	var failure error
	for _, statement := range node.Stmts {
		syntax.Walk(statement, func(node syntax.Node) bool {
			call, ok := node.(*syntax.CallExpr)
			if ok && failure == nil {
				result, failure = s.pathCommand(s.words(call), result)
			}
			return !ok
		})
	}
	if failure == nil {
		_, failure = io.WriteString(w, result)
	}
	return failure
}

func (s *shell) pathCommand(words []string, previous string) (string, error) {
	if len(words) > 0 {
		last := words[len(words)-1]
		switch filepath.Base(words[0]) {
		case "dirname":
			return filepath.Dir(last), nil
		case "basename":
			return filepath.Base(last), nil
		case "readlink", "realpath":
			return s.host.Resolve(last)
		case "cd":
			return filepath.Clean(last), nil
		case "pwd":
			return previous, nil
		}
	}
	return "", errors.ErrUnsupported
}
