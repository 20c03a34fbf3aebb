package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/saltup/saltup/doctor"
)

// Interpreters draws which Python each command leads to, and with searchPaths,
// the order in which each looks for modules.
//
//	/usr/bin/certbot ─┬─▶ /usr/bin/python3.11
//	/usr/bin/python3 ─┘   Python 3.11.2, runs certbot
func (p *Page) Interpreters(r doctor.Report, searchPaths bool) {
	left, right := 0, 0
	for _, python := range r.Interpreters {
		for _, command := range python.Commands {
			left = max(left, ansi.StringWidth(p.Line(command)))
		}
		right = max(right, ansi.StringWidth(p.Line(python.Path)))
	}
	const arrow, leastForFacts = len(" -+-> "), 30
	fits := p.Width == 0 || left+arrow+max(right, leastForFacts) <= p.Width
	for _, python := range r.Interpreters {
		p.Gap()
		if fits && left > 0 {
			p.beside(python, r.Program, left, arrow)
		} else {
			p.stacked(python, r.Program)
		}
	}
	for _, python := range r.Interpreters {
		if searchPaths && len(python.SearchPath) > 0 {
			p.searchPath(python)
		}
	}
}

// beside draws the commands in a column of the given width, and their Python to the right.
func (p *Page) beside(python doctor.Interpreter, program *doctor.Program, column, arrow int) {
	facts := &Page{Theme: p.Theme, Width: max(p.Width-column-arrow, 0), Screen: p.Screen}
	facts.Verbatim("", pythonTone(python), python.Path)
	facts.pythonFacts("", python, program)
	rule, commands := p.Pick("─", "-"), python.Commands
	for i := range max(len(commands), len(facts.Lines)) {
		line := ""
		if i < len(commands) {
			line = p.Line(commands[i]) + " "
			line += p.Paint(Muted, strings.Repeat(rule, column+2-ansi.StringWidth(line))+p.junction(i, len(commands)))
		}
		if i < len(facts.Lines) {
			line = Pad(line, column+arrow) + facts.Lines[i]
		}
		p.Lines = append(p.Lines, line)
	}
}

// junction is where the line from command i of n meets the others.
func (p *Page) junction(i, n int) string {
	switch {
	case n == 1:
		return p.Pick("──►", "-->")
	case i == 0:
		return p.Pick("┬─►", "+->")
	case i == n-1:
		return p.Pick("┘", "'")
	}
	return p.Pick("┤", "|")
}

// stacked draws the commands above their Python, for a narrow pane.
func (p *Page) stacked(python doctor.Interpreter, program *doctor.Program) {
	arrow := ""
	for _, command := range python.Commands {
		p.Verbatim("", Normal, command)
		arrow = p.Paint(Muted, p.Pick("└─► ", "`-> "))
	}
	p.Verbatim(arrow, pythonTone(python), python.Path)
	p.pythonFacts("    ", python, program)
}

func pythonTone(python doctor.Interpreter) Tone {
	if python.Examined {
		return Accent
	}
	return Strong
}

func (p *Page) pythonFacts(indent string, python doctor.Interpreter, program *doctor.Program) {
	role := ""
	switch {
	case python.Examined && program != nil:
		role = ", runs " + program.Name
	case python.Examined:
		role = ", the one examined"
	case program != nil:
		role = ", not the one that runs " + program.Name
	}
	p.Prose(indent, Normal, strings.TrimSpace("Python "+python.Version)+role)
	if python.Problem != "" {
		p.Prose(indent+p.Mark(Bad)+" ", Normal, python.Problem)
		return
	}
	facts := "no pip"
	if python.Pip != "" {
		facts = "pip " + python.Pip
	}
	if python.Venv {
		facts += ", virtual environment"
	}
	if python.ExternallyManaged {
		facts += ", externally managed (PEP 668)"
	}
	p.Prose(indent, Muted, facts)
}

func (p *Page) searchPath(python doctor.Interpreter) {
	const indent = "     "
	p.Heading(fmt.Sprintf("Where %s looks for modules, in order", python.Path))
	for i, dir := range python.SearchPath {
		p.Verbatim(p.Paint(Muted, fmt.Sprintf("%3d. ", i+1)), Normal, fmt.Sprintf("%s (%s)", dir.Path, dir.Kind))
		for _, module := range dir.Modules {
			name := strings.TrimSpace(module.Name + " " + module.Version)
			switch {
			case module.Hidden:
				p.Prose(indent+p.Paint(Caution, p.Pick("○", "o"))+" ", Caution, name+" (hidden)")
			case isHidden(python, module.Name):
				p.Prose(indent+p.Paint(Accent, p.Pick("●", "*"))+" ", Accent, name+" (wins)")
			default:
				p.Prose(indent+p.Mark(Muted)+" ", Muted, name)
			}
		}
	}
}

// isHidden reports whether a Python has a hidden copy of a module, or for "" of any.
func isHidden(python doctor.Interpreter, name string) bool {
	return slices.ContainsFunc(python.SearchPath, func(dir doctor.SearchDir) bool {
		return slices.ContainsFunc(dir.Modules, func(m doctor.ModuleCopy) bool { return m.Hidden && (name == "" || m.Name == name) })
	})
}

func hasHiddenCopy(pythons []doctor.Interpreter) bool {
	return slices.ContainsFunc(pythons, func(python doctor.Interpreter) bool { return isHidden(python, "") })
}
