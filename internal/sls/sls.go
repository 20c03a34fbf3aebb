// Package sls reads Salt states: SLS files, and what state.show_sls,
// state.show_highstate and state.show_lowstate print. It never runs a template.
package sls

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

// MaxSize limits a file of JSON, in bytes. YAML has the limits of package saltconf.
const MaxSize = 16 << 20

// State is one call of a state function. A declaration with "names" gives one for each.
type State struct {
	saltconf.Position
	ID string
	// Module is "pip" and Function "installed" in pip.installed.
	Module, Function string
	// Args are in the types of saltconf.Value. "name" is always there.
	Args map[string]any
}

// File is the states of one file.
type File struct {
	States []State
	// Includes is whether it pulls in states from elsewhere.
	Includes bool

	extensions []State
}

// Parse reads the states in a file. The error is a *TemplateError when they
// cannot be known without rendering, and else a *saltconf.Error.
func Parse(path string, data []byte) (File, error) {
	if len(data) > MaxSize {
		return File{}, errorAt(path, 0,
			"the file is larger than %d MiB: give it the output of state.show_sls for fewer states", MaxSize>>20)
	}
	source := text.Decode(data)
	r := reader{path: path}
	documents, jsonErr := parseJSON(path, source)
	if r.json = jsonErr == nil; !r.json {
		root, err := parseSLS(path, source)
		if _, templated := errors.AsType[*TemplateError](err); err != nil && !templated && jsonStart.MatchString(source) {
			return File{}, jsonErr
		} else if err != nil {
			return File{}, err
		}
		documents = []*yaml.Node{root}
	}
	for _, root := range documents {
		if err := r.document(root); err != nil {
			return File{}, err
		}
	}
	return r.file, nil
}

var jsonStart = regexp.MustCompile(`^\s*[{\[]\s*["{]`)

func parseSLS(path, source string) (*yaml.Node, error) {
	source, err := untemplate(path, source)
	if err != nil {
		return nil, err
	}
	return saltconf.Parse(path, []byte(source))
}

func errorAt(path string, line int, format string, args ...any) error {
	return &saltconf.Error{Position: saltconf.Position{Path: path, Line: line}, Err: fmt.Errorf(format, args...)}
}

// Compile returns the states of files as Salt would call them: each "extend" is
// applied to its state, and each "names" is spread out. An extension of a state
// that is in none of the files is left out, as only a part of it is known.
func Compile(files ...File) []State {
	// The output for several minions repeats an ID, so its extensions are joined first.
	extensions := map[[2]string]State{}
	for _, file := range files {
		for _, e := range file.extensions {
			key := [2]string{e.ID, e.Module}
			joined, ok := extensions[key]
			if !ok {
				joined.Args = map[string]any{}
			}
			extensions[key] = joined.extended(e)
		}
	}
	var states []State
	for _, file := range files {
		for _, s := range file.States {
			s.Args = maps.Clone(s.Args)
			states = append(states, s.extended(extensions[[2]string{s.ID, s.Module}]).spread()...)
		}
	}
	return states
}

// extended applies an extension. It writes into the state's own Args.
func (s State) extended(by State) State {
	maps.Copy(s.Args, by.Args)
	s.Function = cmp.Or(by.Function, s.Function)
	return s
}

// spread makes a state of each of the names, which may carry arguments of its own.
func (s State) spread() []State {
	names, ok := s.Args["names"].([]any)
	if !ok {
		return []State{s}
	}
	delete(s.Args, "names")
	var states []State
	for _, name := range names {
		one := s
		one.Args = maps.Clone(s.Args)
		one.Args["name"] = name
		if entry, ok := name.(map[string]any); ok {
			for name, args := range entry {
				one.Args["name"] = name
				maps.Copy(one.Args, flatten(args))
			}
		}
		states = append(states, one)
	}
	return states
}

// flatten reads a mapping, or the list of small mappings that Salt takes for one.
func flatten(value any) map[string]any {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	flat := map[string]any{}
	for _, item := range list {
		if mapping, ok := item.(map[string]any); ok {
			maps.Copy(flat, mapping)
		}
	}
	return flat
}

// Calls returns the function's full name, such as "pip.installed".
func (s State) Calls() string { return s.Module + "." + s.Function }

// Text returns an argument that is one value, or "".
func (s State) Text(name string) string {
	switch value := s.Args[name].(type) {
	case nil, []any, map[string]any:
		return ""
	default:
		return fmt.Sprint(value)
	}
}

// Variables returns an argument that sets environment variables.
func (s State) Variables(name string) map[string]string {
	variables := map[string]string{}
	for key, value := range flatten(s.Args[name]) {
		if variables[key] = ""; value != nil {
			variables[key] = fmt.Sprint(value)
		}
	}
	return variables
}

// Words returns every key and value inside the named arguments, split at spaces.
func (s State) Words(names ...string) []string {
	var words []string
	var walk func(any)
	walk = func(value any) {
		switch value := value.(type) {
		case nil:
		case []any:
			for _, item := range value {
				walk(item)
			}
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				walk(key)
				walk(value[key])
			}
		default:
			words = append(words, strings.Fields(fmt.Sprint(value))...)
		}
	}
	for _, name := range names {
		walk(s.Args[name])
	}
	return words
}
