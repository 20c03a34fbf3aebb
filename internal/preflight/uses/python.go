package uses

import (
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/salt"
)

// internals finds what Python code takes from inside Salt: its imports, and its reads of the master's cache.
func (f *Found) internals(code tokens) {
	// Code that imports inside a try statement expects that the import may fail. guard is that statement's column.
	guard := int32(-1)
	for i, t := range code {
		if s := code.quoted(i); s == "data.p" || strings.HasSuffix(s, "/data.p") || minionBank.MatchString(s) {
			f.Uses = append(f.Uses, Use{Loader: Mention, Name: MinionCache, Line: int(t.line)})
		}
		if t.first && t.column <= guard && !code.is(i, "except") {
			guard = -1
		}
		switch {
		case guard >= 0:
		case t.first && code.is(i, "try", ":"):
			guard = t.column
		case t.first && code.is(i, "import"):
			f.imports(code, i+1, "")
		case t.first && code.is(i, "from"):
			if from, end := code.dotted(i + 1); code.is(end, "import") {
				f.imports(code, end+1, from+".")
			}
		case code.is(i, "salt", ".", "payload", ".", "Serial"):
			f.Uses = append(f.Uses, Use{Loader: Import, Name: "salt.payload.Serial", Line: int(t.line)})
		}
	}
}

// minionBank matches the name of a minion's bank in the cache, as the start of a format.
var minionBank = regexp.MustCompile(`^minions/(?:$|\{\w*\}$|%s$)`)

// imports reads a list of names, each perhaps with "as NAME" after it.
func (f *Found) imports(code tokens, i int, prefix string) {
	if code.is(i, "(") {
		i++
	}
	for code.name(i) != "" || code.is(i, "*") {
		name, end := code.dotted(i)
		if name = strings.TrimSuffix(prefix+name, "."); strings.HasPrefix(name, "salt.") {
			f.Uses = append(f.Uses, Use{Loader: Import, Name: name, Via: "import", Line: int(code[i].line)})
		}
		if code.is(end, "as") {
			end += 2
		}
		if !code.is(end, ",") {
			return
		}
		i = end + 1
	}
}

// dotted returns the dotted name that starts at i, and the index after it.
func (t tokens) dotted(i int) (string, int) {
	var parts []string
	for ; t.name(i) != ""; i += 2 {
		if parts = append(parts, t.name(i)); !t.is(i+1, ".") {
			return strings.Join(parts, "."), i + 1
		}
	}
	return strings.Join(parts, "."), i
}

var wordStart = regexp.MustCompile(`\B[A-Z]`)

// pythonStates finds the states in what a "#!py" file returns: the keys 'm.f', and 'm': ['f', ...].
// With "#!pyobjects", they are calls such as MysqlUser.present().
func (f *Found) pythonStates(code tokens, objects bool) {
	for i, t := range code {
		key := code.quoted(i)
		name, function, _ := strings.Cut(key, ".")
		switch {
		case objects && code.name(i) != "" && t.text[0] <= 'Z' && !code.is(i-1, ".") && code.is(i+1, ".") && code.is(i+3, "("):
			name, function = strings.ToLower(wordStart.ReplaceAllString(t.text, "_$0")), code.name(i+2)
		case key == "" || code.is(i-2, "__salt__", "[") || code.is(i-2, "__states__", "["):
			continue
		case function == "" && code.is(i+1, ":", "["):
			function = code.quoted(i + 3)
		case !code.is(i+1, ":") && !code.is(i+1, "]", "=") && !code.is(i+1, ",", "["):
			continue
		}
		if isStateFunction(name, function) {
			f.call(salt.StateLoader, name+"."+function, "", int(t.line))
		}
		if name == "module" && isStateFunction(name, function) {
			f.pythonModuleRun(code, i)
		}
	}
}

// pythonModuleRun reads the first argument of the module.run at i: [{'name': 'm.f'} or [{'m.f': ...}.
func (f *Found) pythonModuleRun(code tokens, i int) {
	if !code.is(i+1, ":", "[", "{") {
		return
	}
	if i += 4; code.quoted(i) == "name" {
		i += 2
	}
	if code.quoted(i) != "" {
		f.call(salt.ExecutionLoader, code.quoted(i), "module.run", int(code[i].line))
	}
}

var (
	virtualName    = regexp.MustCompile(`(?m)^__virtualname__\s*=\s*['"]([\w-]+)['"]`)
	virtualAliases = regexp.MustCompile(`(?m)^__virtual_aliases__\s*=\s*[(\[]([^)\]]*)`)
	virtualBody    = regexp.MustCompile(`(?m)^def __virtual__\b.*\n((?:[ \t#].*\n?|\n)*)`)
	returnedName   = regexp.MustCompile(`(?m)^[^#\n]*\breturn\s+['"]([\w-]+)['"]`)
	quotedName     = regexp.MustCompile(`['"]([\w-]+)['"]`)
)

// NamesOf returns the names under which Salt's loader offers the module in a file, given without ".py".
func NamesOf(file, source string) []string {
	var names []string
	collect := func(pattern *regexp.Regexp, text string) {
		for _, m := range pattern.FindAllStringSubmatch(text, -1) {
			names = append(names, m[1])
		}
	}
	collect(virtualName, source)
	body := virtualBody.FindStringSubmatch(source)
	if body != nil && len(names) == 0 {
		collect(returnedName, body[1])
	}
	if body == nil || len(names) == 0 {
		names = append(names, file)
	}
	if aliases := virtualAliases.FindStringSubmatch(source); aliases != nil {
		collect(quotedName, aliases[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}
