package sls

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/saltup/saltup/internal/saltconf"
)

// reader collects the states in the documents of one file.
type reader struct {
	path string
	json bool
	file File
}

// document reads declarations, or Salt's output, which has them under a minion's id.
func (r *reader) document(root *yaml.Node) error {
	if isNull(root) {
		return nil
	}
	if root.Kind == yaml.SequenceNode && isLowstate(root) {
		return r.lowstate(root)
	}
	if root.Kind != yaml.MappingNode {
		return errorAt(r.path, root.Line, "this is not a state file: it must map each state's ID to its function")
	}
	for _, entry := range saltconf.Pairs(root) {
		var err error
		switch value := entry.Value; {
		case isKeyword(entry.Key):
			err = r.declaration(entry)
		case r.isHighstate(entry):
			for _, declared := range saltconf.Pairs(value) {
				if err = r.declaration(declared); err != nil {
					break
				}
			}
		case value.Kind == yaml.SequenceNode && (r.json || entry.Key == "local"):
			err = r.lowstate(value)
		case r.json && value.Kind == yaml.ScalarNode && !isFunction(value.Value):
			err = errorAt(r.path, entry.Line, "Salt gave no states for %s, but said: %s", entry.Key, value.Value)
		default:
			err = r.declaration(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isHighstate tells a minion's states from one state's declaration, whose
// entries are lists and never mappings.
func (r *reader) isHighstate(entry saltconf.Pair) bool {
	return slices.ContainsFunc(saltconf.Pairs(entry.Value), func(inner saltconf.Pair) bool {
		return inner.Value.Kind == yaml.MappingNode && (r.json || entry.Key == "local" || has(inner.Value, "__sls__"))
	})
}

func isKeyword(key string) bool {
	return slices.Contains([]string{"include", "exclude", "extend"}, key) || strings.HasPrefix(key, "__")
}

func (r *reader) declaration(entry saltconf.Pair) error {
	switch {
	case entry.Key == "include":
		r.file.Includes = true
	case entry.Key == "extend":
		return r.extend(entry.Value)
	case entry.Key == "__extend__":
		for _, item := range entry.Value.Content {
			if err := r.extend(item); err != nil {
				return err
			}
		}
	case !isKeyword(entry.Key):
		states, err := r.calls(entry)
		for _, s := range states {
			if s.Function == "" {
				return errorAt(r.path, s.Line, "the state %q names no function of %s: write it as %[2]s.FUNCTION", s.ID, s.Module)
			}
			if s.Args["name"] == nil {
				s.Args["name"] = s.ID
			}
			r.file.States = append(r.file.States, s)
		}
		return err
	}
	return nil
}

func (r *reader) extend(node *yaml.Node) error {
	for _, entry := range saltconf.Pairs(node) {
		states, err := r.calls(entry)
		if err != nil {
			return err
		}
		r.file.extensions = append(r.file.extensions, states...)
	}
	return nil
}

// calls reads the forms "id: pip.installed", "id: {pip.installed: [args]}" and
// "id: {pip: [installed, args]}".
func (r *reader) calls(entry saltconf.Pair) ([]State, error) {
	start := func(call string) State {
		module, function, _ := strings.Cut(call, ".")
		return State{
			Position: saltconf.Position{Path: r.path, Line: entry.Line},
			ID:       entry.Key, Module: module, Function: function, Args: map[string]any{},
		}
	}
	if isFunction(entry.Value.Value) {
		return []State{start(entry.Value.Value)}, nil
	}
	if entry.Value.Kind != yaml.MappingNode {
		return nil, errorAt(r.path, entry.Line, "%q is not a state: it needs a function under it, such as pip.installed", entry.Key)
	}
	var states []State
	for _, call := range saltconf.Pairs(entry.Value) {
		if strings.HasPrefix(call.Key, "__") {
			continue
		}
		if call.Value.Kind != yaml.SequenceNode && !isNull(call.Value) {
			return nil, errorAt(r.path, call.Line,
				`the arguments of %s in the state %q must be a list: start each with "- "`, call.Key, entry.Key)
		}
		s := start(call.Key)
		for _, item := range call.Value.Content {
			switch arg := saltconf.Value(item).(type) {
			case map[string]any:
				maps.Copy(s.Args, arg)
			case string:
				if s.Function == "" {
					s.Function = arg
				}
			}
		}
		states = append(states, s)
	}
	return states, nil
}

func isLowstate(list *yaml.Node) bool {
	return len(list.Content) > 0 && has(list.Content[0], "fun")
}

// lowstate reads a list of calls. Salt prints its errors as a list too.
func (r *reader) lowstate(list *yaml.Node) error {
	for _, item := range list.Content {
		args, ok := saltconf.Value(item).(map[string]any)
		if !ok {
			return errorAt(r.path, item.Line, "Salt gave no states, but said: %v", saltconf.Value(item))
		}
		s := State{Position: saltconf.Position{Path: r.path, Line: item.Line}, Args: args}
		s.ID, s.Module, s.Function = s.Text("__id__"), s.Text("state"), s.Text("fun")
		if s.Module == "" || s.Function == "" || args["name"] == nil {
			return errorAt(r.path, item.Line, `this is not a state: it needs "state", "fun" and "name"`)
		}
		r.file.States = append(r.file.States, s)
	}
	return nil
}

func isFunction(s string) bool {
	module, function, _ := strings.Cut(s, ".")
	return module != "" && function != "" && !strings.ContainsAny(s, " \n")
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && saltconf.Value(node) == nil
}

func has(mapping *yaml.Node, key string) bool {
	return slices.ContainsFunc(saltconf.Pairs(mapping), func(p saltconf.Pair) bool { return p.Key == key })
}
