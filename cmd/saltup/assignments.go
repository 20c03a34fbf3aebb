package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

var nextAssignment = regexp.MustCompile(`^ +(?:\w+:)?\w[\w.-]*=`)

// splitAssignments splits the value of SALTUP_SET or SALTUP_GRAIN. Several lines have one KEY=VALUE each. A single line is
// split at each space that another KEY= follows, but not within quotes or brackets.
func splitAssignments(list string) []string {
	if lines := text.Lines(list); len(lines) > 1 {
		for i, line := range lines {
			lines[i] = strings.TrimSpace(line)
		}
		return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	}
	var assignments []string
	start, depth, quote := 0, 0, rune(0)
	for i, r := range list {
		switch {
		case quote != 0:
			if r == quote {
				quote = 0
			}
		case (r == '"' || r == '\'') && i > 0 && strings.ContainsRune("=[{, ", rune(list[i-1])):
			quote = r
		case r == '[' || r == '{':
			depth++
		case r == ']' || r == '}':
			depth--
		case depth <= 0 && i > start && list[i-1] != ' ' && nextAssignment.MatchString(list[i:]):
			assignments, start = append(assignments, strings.TrimSpace(list[start:i])), i
		}
	}
	return append(assignments, strings.TrimSpace(list[start:]))
}

// withoutSecrets returns a command line with the value of each secret setting hidden.
func withoutSecrets(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		flag, assignment := "", arg
		if strings.HasPrefix(arg, "--set=") || strings.HasPrefix(arg, "--grain=") {
			flag, assignment, _ = strings.Cut(arg, "=")
			flag += "="
		} else if i == 0 || (args[i-1] != "--set" && args[i-1] != "--grain") {
			continue
		}
		key, value, _ := strings.Cut(assignment, "=")
		if saltconf.IsSecret(key[strings.Index(key, ":")+1:], saltconf.Argument(value)) {
			args[i] = flag + key + "=" + saltconf.Hidden
		}
	}
	return args
}
