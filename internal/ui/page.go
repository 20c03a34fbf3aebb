package ui

import (
	"io"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// narrowest is the least width that text is wrapped to.
const narrowest = 8

// Page collects lines of text for one theme and width.
type Page struct {
	Theme
	// Width is where prose wraps. With 0 it does not.
	Width int
	// Screen is set for a part of a TUI, where no line may pass Width.
	Screen bool
	Lines  []string
}

func (t Terminal) page() *Page { return &Page{Theme: t.Theme(), Width: t.width()} }

// Gap separates what follows from what came before by one empty line.
func (p *Page) Gap() {
	if n := len(p.Lines); n > 0 && p.Lines[n-1] != "" {
		p.Lines = append(p.Lines, "")
	}
}

// Heading starts a section.
func (p *Page) Heading(title string) {
	p.Gap()
	p.Prose("", Strong, title)
}

// Prose adds text after a prefix, wrapped between words. Later lines are
// indented as far as the prefix.
func (p *Page) Prose(prefix string, tone Tone, s string) {
	p.add(prefix, strings.Repeat(" ", ansi.StringWidth(prefix)), tone, s, p.Width)
}

// Verbatim adds text that may be copied, such as a command. Only a screen breaks its lines.
func (p *Page) Verbatim(prefix string, tone Tone, s string) {
	width := 0
	if p.Screen {
		width = p.Width
	}
	p.add(prefix, strings.Repeat(" ", ansi.StringWidth(prefix)), tone, s, width)
}

// Command adds a shell line after a prompt. Where a screen has to break it, it
// ends in a backslash, so that nobody takes the first part for the whole.
func (p *Page) Command(indent, s string) {
	const prompt, continued = "$ ", " \\"
	if room := p.Width - len(indent+prompt); p.Screen && !strings.Contains(s, "\n") && ansi.StringWidth(p.Cells(s)) > room {
		s = strings.Join(wrap(p.Cells(s), max(room-len(continued), narrowest), true), continued+"\n")
	}
	p.Verbatim(indent+p.Paint(Muted, prompt), Accent, s)
}

// Quote adds text from elsewhere, with a bar down its side.
func (p *Page) Quote(indent, s string) {
	bar := indent + p.Paint(Muted, p.Pick("│", "|")) + " "
	p.add(bar, bar, Normal, s, p.Width)
}

func (p *Page) add(prefix, later string, tone Tone, s string, width int) {
	if s == "" {
		return
	}
	if p.Screen {
		s = p.Cells(s)
	}
	for paragraph := range strings.SplitSeq(strings.TrimRight(s, "\n"), "\n") {
		lines := []string{paragraph}
		if width > 0 {
			lines = wrap(paragraph, max(width-ansi.StringWidth(prefix), narrowest), p.Screen)
		}
		for _, line := range lines {
			p.Lines = append(p.Lines, strings.TrimRight(prefix+p.Paint(tone, line), " "))
			prefix = later
		}
	}
}

// wrap breaks a line at spaces only, so that names such as python3-zmq stay whole,
// and keeps its indentation. A word that is too long is cut only when cut is set.
func wrap(s string, width int, cut bool) []string {
	if ansi.StringWidth(s) <= width {
		return []string{s}
	}
	body := strings.TrimLeft(s, " ")
	indent := strings.Repeat(" ", min(len(s)-len(body), width/2))
	width -= len(indent)
	var lines []string
	line := ""
	for _, word := range words(body, width, cut) {
		if line != "" && ansi.StringWidth(line+strings.TrimRight(word, " ")) > width {
			lines, line = append(lines, indent+strings.TrimRight(line, " ")), ""
		}
		line += word
		if cut && ansi.StringWidth(strings.TrimRight(line, " ")) > width {
			for piece := range strings.SplitSeq(ansi.Hardwrap(line, width, true), "\n") {
				lines, line = append(lines, indent+piece), piece
			}
			lines = lines[:len(lines)-1]
		}
	}
	return append(lines, indent+strings.TrimRight(line, " "))
}

// Each match takes the spaces that follow it.
var wordOrCommand = regexp.MustCompile("(?:`[^`]*`|[^ ])+ *")

// words splits s at the places where a line may break. A `quoted command` is split only when it is too long for any
// line. The same goes for a path, which with cut is split after its slashes.
func words(s string, width int, cut bool) []string {
	var list []string
	for _, word := range wordOrCommand.FindAllString(s, -1) {
		whole := strings.TrimRight(word, " ")
		switch long := ansi.StringWidth(whole) > width; {
		case long && strings.Contains(whole, " "):
			list = append(list, strings.SplitAfter(word, " ")...)
		case long && cut:
			list = append(list, strings.SplitAfter(word, "/")...)
		default:
			list = append(list, word)
		}
	}
	return list
}

// Clip shortens a line to width columns, and shows that it did.
func (th Theme) Clip(line string, width int) string {
	return ansi.Truncate(line, max(width, 0), th.Pick("…", "..."))
}

// Pad fills a line with spaces up to width columns.
func Pad(line string, width int) string {
	return line + strings.Repeat(" ", max(width-ansi.StringWidth(line), 0))
}

func (p *Page) write(w io.Writer) error {
	if len(p.Lines) == 0 {
		return nil
	}
	_, err := io.WriteString(w, strings.Join(p.Lines, "\n")+"\n")
	return err
}
