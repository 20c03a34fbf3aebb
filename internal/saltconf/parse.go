package saltconf

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/saltup/saltup/internal/text"
)

// The limits on a YAML document, far above any that a person writes.
const (
	// MaxSize is in bytes.
	MaxSize = 4 << 20
	// MaxDepth counts lists and mappings inside one another.
	MaxDepth = 100
	// MaxValues counts an anchor again for each alias of it.
	MaxValues = 1_000_000
)

// Position is a place in a file. Line is 0 for the file as a whole.
type Position struct {
	Path string
	Line int
}

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.Path
	case p.Path == "":
		return fmt.Sprintf("line %d", p.Line)
	}
	return fmt.Sprintf("%s, line %d", p.Path, p.Line)
}

// Error is a file that cannot be read, or a fault at one of its lines.
type Error struct {
	Position
	Err error
}

func (e *Error) Error() string {
	if where := e.String(); where != "" {
		return where + ": " + e.Err.Error()
	}
	return e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

func errorAt(line int, format string, args ...any) *Error {
	return &Error{Position: Position{Line: line}, Err: fmt.Errorf(format, args...)}
}

// Parse reads one YAML document and refuses what Salt's reader refuses, such as
// a repeated key. An empty document gives a null node. The error is an *Error,
// which carries path.
func Parse(path string, data []byte) (*yaml.Node, error) {
	root, fault := parse(data)
	if fault != nil {
		fault.Path = path
		return nil, fault
	}
	return root, nil
}

func parse(data []byte) (*yaml.Node, *Error) {
	if len(data) > MaxSize {
		return nil, errorAt(0, "the file is larger than %d MiB", MaxSize>>20)
	}
	documents, faulty, err := decodeAsSalt(text.Decode(data))
	switch {
	case err != nil:
		return nil, locate(faulty)
	case len(documents) == 0:
		return &yaml.Node{Kind: yaml.ScalarNode, Line: 1}, nil
	case len(documents) > 1:
		return nil, errorAt(documents[1].Line, `a second YAML document starts here, and Salt reads only one: remove the "---"`)
	}
	root := documents[0].Content[0]
	if fault := checkWriting(root, false, map[string]int{}); fault != nil {
		return root, fault
	}
	budget := MaxValues
	return root, validate(root, 0, &budget)
}

// decode reads at most two YAML documents. Salt allows only one, so the second is enough to report the error.
func decode(source string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(source))
	for len(documents) < 2 {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

var syntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// locate finds the line of a syntax error. The library names the line where the
// enclosing block began, or none, so look from there for the shortest part of
// the file that fails in the same way.
func locate(source string) *Error {
	lines := slices.Collect(strings.Lines(source))
	try := func(n int) (line int, problem string) {
		// An empty line is put in front, because the library reports no line number for a block that starts on the
		// first line.
		_, err := decode("\n" + strings.Join(lines[:n], ""))
		if err == nil {
			return 0, ""
		}
		m := syntaxError.FindStringSubmatch(err.Error())
		line, _ = strconv.Atoi(m[1])
		return line, m[2]
	}
	reported, problem := try(len(lines))
	first := min(max(reported-1, 1), len(lines))
	line := first + sort.Search(len(lines)-first, func(i int) bool {
		_, found := try(first + i)
		return found == problem
	})
	if indent := strings.TrimLeft(lines[line-1], " "); strings.HasPrefix(indent, "\t") {
		problem = "the line is indented with a tab, and YAML allows only spaces"
	}
	return errorAt(line, "not valid YAML: %s", problem)
}
