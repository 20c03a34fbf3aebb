package uses

import (
	"iter"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// node is a part of a YAML document's outline. A YAML library cannot read a template: its branches repeat keys,
// and its expressions break the syntax. An outline goes by indentation alone, and so tolerates both.
//
// A node is an entry of a mapping when it has a key, an item of a list when item is set, and else a bare value.
// It has a value or children, never both.
type node struct {
	key, value string
	item       bool
	line       int
	children   []*node
}

// entries yields the entries of a mapping, or of the list of small mappings that Salt often takes for one.
// It yields an item that is only a word, too.
func (n *node) entries() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for _, child := range n.children {
			if !child.item || len(child.children) == 0 {
				if !yield(child) {
					return
				}
				continue
			}
			for _, inner := range child.children {
				if !yield(inner) {
					return
				}
			}
		}
	}
}

// named yields the entries with one key. A template's branches may give several.
func (n *node) named(key string) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for entry := range n.entries() {
			if entry.key == key && !yield(entry) {
				return
			}
		}
	}
}

func (n *node) has(key string) bool {
	for range n.named(key) {
		return true
	}
	return false
}

// word returns an entry's key, or else its value.
func (n *node) word() string {
	if n.key != "" {
		return n.key
	}
	return n.value
}

// The limits keep a hostile or generated file within bounded memory. Nothing that names a module lies deeper.
const (
	maxDepth     = 12
	maxNodes     = 200_000
	maxFlowBytes = 512 << 10
)

// outliner builds one top-level node at a time.
type outliner struct {
	found *Found
	// lines are those not read yet.
	lines []line
	// open is the path from the top-level node to the last one.
	open  []openNode
	nodes int
	visit func(*node)
}

// openNode's level is twice its column, and one more for an item: a list may start in the column of its key.
type openNode struct {
	*node
	level int
}

// outline calls visit with each top-level node, once that is complete.
func (f *Found) outline(lines []line, visit func(*node)) {
	o := outliner{found: f, lines: lines, visit: visit}
	for len(o.lines) > 0 {
		next := o.lines[0]
		if o.lines = o.lines[1:]; next.detached {
			o.closeFrom(0)
		}
		o.read(next)
	}
	o.closeFrom(0)
}

func (o *outliner) read(l line) {
	text := strings.TrimLeft(l.text, " \t")
	column := len(l.text) - len(text)
	if text = strings.TrimRight(text, " \t"); strings.HasPrefix(text, "#") {
		return
	}
	for text == "-" || strings.HasPrefix(text, "- ") {
		rest := strings.TrimLeft(text[1:], " ")
		item := &node{item: true, line: l.number}
		if !o.add(item, 2*column+1) {
			return
		}
		if _, _, isEntry := cutKey(rest); !isEntry && !strings.HasPrefix(rest, "- ") {
			o.setValue(item, rest, column)
			return
		}
		text, column = rest, column+len(text)-len(rest)
	}
	key, value, isEntry := cutKey(text)
	// A bare value in the first column is "---", or a macro's call that indents its own result. It ends nothing.
	if !isEntry && column == 0 && !strings.HasPrefix(text, "{") {
		return
	}
	if n := (&node{key: key, line: l.number}); o.add(n, 2*column) {
		o.setValue(n, value, column)
	}
}

// add puts a node under the nearest one that is indented less. It reports false for a line that continues a
// value, as those of a block of text do.
func (o *outliner) add(n *node, level int) bool {
	o.closeFrom(level)
	if len(o.open) > 0 {
		parent := o.open[len(o.open)-1]
		if parent.value != "" || len(o.open) >= maxDepth {
			return false
		}
		if o.nodes++; o.nodes > maxNodes {
			o.found.stopAt(n.line, "one entry holds more values than saltup reads")
			return false
		}
		parent.children = append(parent.children, n)
	}
	o.open = append(o.open, openNode{n, level})
	return true
}

// closeFrom ends the open nodes at a level or deeper.
func (o *outliner) closeFrom(level int) {
	for len(o.open) > 0 && o.open[len(o.open)-1].level >= level {
		last := o.open[len(o.open)-1].node
		if o.open = o.open[:len(o.open)-1]; len(o.open) > 0 {
			continue
		}
		if o.nodes = 0; last.key != "" {
			o.visit(last)
			continue
		}
		// The whole document is in braces, as JSON is.
		for _, top := range last.children {
			if top.key != "" && !last.item {
				o.visit(top)
			}
		}
	}
}

var properties = regexp.MustCompile(`^(?:[&!]\S*\s*)+`)

func (o *outliner) setValue(n *node, text string, column int) {
	if strings.HasPrefix(text, "&") || strings.HasPrefix(text, "!") {
		text = properties.ReplaceAllString(text, "")
	}
	switch {
	case text == "" || text[0] == '#':
	case text[0] == '{' || text[0] == '[':
		o.readFlow(n, text, column)
	case text[0] == '"' || text[0] == '\'':
		// An empty text must still count as a value.
		if n.value, _, _ = strings.Cut(text[1:], text[:1]); n.value == "" {
			n.value = " "
		}
	default:
		value, _, _ := strings.Cut(text, " #")
		n.value = strings.TrimRight(value, " \t")
	}
}

// cutKey splits "key: value". For any other text it returns that as the value.
func cutKey(text string) (key, value string, isEntry bool) {
	if text == "" || strings.IndexByte("{[#", text[0]) >= 0 {
		return "", text, false
	}
	var rest string
	if quote := text[:1]; quote == `"` || quote == "'" {
		key, rest, _ = strings.Cut(text[1:], quote)
		rest, isEntry = strings.CutPrefix(strings.TrimLeft(rest, " "), ":")
	} else if key, rest, isEntry = strings.Cut(strings.ReplaceAll(text, "\t", " ")+" ", ": "); strings.Contains(key, " #") {
		isEntry = false
	}
	if key = strings.TrimSpace(key); !isEntry || key == "" {
		return "", text, false
	}
	return key, strings.TrimSpace(rest), true
}

// readFlow reads a value in brackets or braces, which may go on over several lines, with the YAML library.
func (o *outliner) readFlow(n *node, text string, column int) {
	balance := func(s string) int {
		return strings.Count(s, "{") + strings.Count(s, "[") - strings.Count(s, "}") - strings.Count(s, "]")
	}
	parts, numbers, size := []string{text}, []int{n.line}, len(text)
	wholeDocument := n.key == "" && column == 0
	for depth := balance(text); depth > 0 && len(o.lines) > 0; o.lines = o.lines[1:] {
		next := o.lines[0]
		rest := strings.TrimLeft(next.text, " \t")
		// A template's branches may leave the brackets unbalanced, so the indentation also ends the value.
		if !wholeDocument && len(next.text)-len(rest) <= column && strings.IndexByte("]}", rest[0]) < 0 {
			break
		}
		parts, numbers, size, depth = append(parts, rest), append(numbers, next.number), size+len(rest), depth+balance(rest)
	}
	if size > maxFlowBytes {
		o.found.stopAt(n.line, "a value in brackets is longer than saltup reads")
	}
	var document yaml.Node
	if size > maxFlowBytes || yaml.Unmarshal([]byte(strings.Join(parts, "\n")), &document) != nil || len(document.Content) == 0 {
		if n.value = text; wholeDocument {
			o.found.stopAt(n.line, "the document in braces is not valid before it is rendered")
		}
		return
	}
	fill(n, document.Content[0], numbers, len(o.open))
}

// fill gives n the content of a node of the YAML library. numbers are the source's lines for those that the library read.
func fill(n *node, from *yaml.Node, numbers []int, depth int) {
	if depth >= maxDepth {
		return
	}
	add := func(child *node, start, content *yaml.Node) {
		child.line = numbers[max(0, min(start.Line, len(numbers))-1)]
		n.children = append(n.children, child)
		fill(child, content, numbers, depth+1)
	}
	switch from.Kind {
	case yaml.SequenceNode:
		for _, item := range from.Content {
			add(&node{item: true}, item, item)
		}
	case yaml.MappingNode:
		for i := 0; i+1 < len(from.Content); i += 2 {
			add(&node{key: from.Content[i].Value}, from.Content[i], from.Content[i+1])
		}
	default:
		n.value = from.Value
	}
}
