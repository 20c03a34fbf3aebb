// Screenshot draws a terminal's screen as an SVG picture. It reads lines with
// colour codes, as `tmux capture-pane -e -p` writes them and the golden frames hold them.
package main

import (
	"flag"
	"fmt"
	"html"
	"io"
	"log"
	"os"
	"regexp"
	"strings"
)

const cellWidth, cellHeight, margin = 9, 18, 14

// palette maps the SGR parameter of a colour to its value. The default is under "".
type palette struct {
	background string
	text       map[string]string
}

func main() {
	light := flag.Bool("light", false, "draw on a light background")
	columns := flag.Int("columns", 80, "the terminal's width")
	flag.Parse()
	screen, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	colours := palette{"#16181d", map[string]string{"": "#d8dce3", "31": "#f2777a", "32": "#86c97f", "33": "#e8c06a", "36": "#62c4d6"}}
	if *light {
		colours = palette{"#ffffff", map[string]string{"": "#1f2328", "31": "#cc0000", "32": "#4e9a06", "33": "#c4a000", "36": "#06989a"}}
	}
	fmt.Print(draw(strings.Split(strings.TrimSuffix(string(screen), "\n"), "\n"), *columns, colours))
}

// A token is a colour code, a run of printable ASCII, or any other single character. Those other characters are
// positioned one by one, because the font may lack them, and a fallback font may have another width.
var token = regexp.MustCompile(`\x1b\[([0-9;]*)m|[!-~]+|.`)

func draw(lines []string, columns int, colours palette) string {
	var svg strings.Builder
	width, height := columns*cellWidth+2*margin, len(lines)*cellHeight+2*margin
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d"`, width, height)
	fmt.Fprintln(&svg, ` font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15">`)
	fmt.Fprintf(&svg, `<rect width="100%%" height="100%%" rx="8" fill="%s"/>`+"\n", colours.background)
	var current pen
	for row, line := range lines {
		x, y := margin, margin+row*cellHeight
		rule := 0
		for _, match := range token.FindAllStringSubmatch(line+" ", -1) {
			s := match[0]
			if s != "─" && rule > 0 {
				fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%d" height="1"%s/>`,
					x-rule, y+cellHeight/2, rule, current.attributes(colours))
				rule = 0
			}
			switch {
			case s[0] == '\x1b':
				current.set(match[1])
				continue
			case s == "─":
				rule += cellWidth
			case s != " ":
				fmt.Fprintf(&svg, `<text x="%d" y="%d"%s>%s</text>`, x, y+14, current.attributes(colours), html.EscapeString(s))
			}
			x += len([]rune(s)) * cellWidth
		}
		svg.WriteString("\n")
	}
	return svg.String() + "</svg>\n"
}

// pen is the style that the colour codes so far have set.
type pen struct {
	colour      string
	bold, faint bool
}

func (p *pen) set(parameters string) {
	for parameter := range strings.SplitSeq(parameters, ";") {
		switch parameter {
		case "", "0":
			*p = pen{}
		case "1":
			p.bold = true
		case "2":
			p.faint = true
		case "22":
			p.bold, p.faint = false, false
		case "39":
			p.colour = ""
		case "31", "32", "33", "36":
			p.colour = parameter
		}
	}
}

func (p *pen) attributes(colours palette) string {
	attributes := fmt.Sprintf(` fill="%s"`, colours.text[p.colour])
	if p.bold {
		attributes += ` font-weight="bold"`
	}
	if p.faint {
		attributes += ` opacity=".6"`
	}
	return attributes
}
