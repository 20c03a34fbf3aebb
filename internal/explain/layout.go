package explain

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Nothing narrower or wider than this is taken for a screen.
const minWidth, maxWidth = 40, 400

// Judging a break is slow, so a layout is taken as proven at enoughSigns.
const enoughSigns = 12

// usualWidth reports whether terminals and mail programs often have this width, so that one full row is a sign of them.
func usualWidth(width int) bool { return slices.Contains([]int{72, 80, 100, 120, 132, 160}, width) }

// columns measures a row as a terminal shows it.
func columns(row string) int {
	if !strings.ContainsFunc(row, func(r rune) bool { return r < ' ' || r >= utf8.RuneSelf }) {
		return len(row)
	}
	width := 0
	for {
		before, after, tab := strings.Cut(row, "\t")
		if width += ansi.StringWidth(before); !tab {
			return width
		}
		width, row = width/8*8+8, after
	}
}

// measures are the ways in which programs count a row's width. Those that are not terminals count colour codes too,
// and some count bytes.
var measures = []func(string) int{columns, utf8.RuneCountInString, func(row string) int { return len(row) }}

// layout says how some rows were wrapped. The zero value says that they were not.
type layout struct {
	width   int
	measure func(string) int
	// byWord is true when lines were broken between words, and false when at the last column, as a terminal does.
	byWord bool
	// signs counts the breaks that show this layout.
	signs int
	judge *breakJudge
}

// guessLayout tries the widths that the rows suggest, and takes the one with the most breaks that cannot be the end of
// a line. The widest row of any log fits some width, so its length alone shows nothing.
func guessLayout(rows []string, last layout, book *rulebook) layout {
	judge := &breakJudge{book: book, rows: rows}
	lastFits := last.signs > 0 && !slices.ContainsFunc(rows, func(row string) bool { return last.measure(row) > last.width })
	if last.judge = judge; lastFits && last.signs >= enoughSigns {
		return last
	}
	var best layout
	var tried [][]int
	for _, measure := range measures {
		widths := make([]int, len(rows))
		for i, row := range rows {
			widths[i] = measure(row)
		}
		if slices.ContainsFunc(tried, func(other []int) bool { return slices.Equal(other, widths) }) {
			continue
		}
		tried = append(tried, widths)
		for _, l := range layoutsOf(rows, widths, judge) {
			if l.measure, l.judge = measure, judge; l.signs > best.signs {
				best = l
			}
		}
	}
	if lastFits && last.signs > best.signs {
		return last
	}
	return best
}

// layoutsOf returns the layouts that could have made rows of these widths.
func layoutsOf(rows []string, widths []int, judge *breakJudge) []layout {
	widest, widestOfWords := slices.Max(widths), minWidth
	counts := map[int]int{}
	for i, width := range widths {
		// Mail programs let a single long word stick out.
		if strings.Contains(strings.TrimSpace(rows[i]), " ") {
			widestOfWords = max(widestOfWords, width)
		}
		counts[width]++
	}
	commonest := 0
	for width, count := range counts {
		if width >= minWidth && (commonest == 0 || cmp.Or(count-counts[commonest], width-commonest) > 0) {
			commonest = width
		}
	}
	var layouts []layout
	for width := min(widest, maxWidth); width >= minWidth; width-- {
		// Wider rows may be prose around the pasted ones, but then it takes more signs to believe in a width.
		needed := 3
		if width == widest || usualWidth(width) {
			needed = 1
		}
		if counts[width] >= needed && (needed == 1 || width == commonest) {
			if l := byColumn(rows, widths, width, judge); l.signs >= needed {
				layouts = append(layouts, l)
			}
		}
	}
	if widestOfWords <= maxWidth {
		l := layout{width: widestOfWords, byWord: true}
		for i := 0; i+1 < len(rows) && l.signs < enoughSigns; i++ {
			if l.isFull(widths[i], rows[i+1]) {
				if b := judge.at(rows[i], rows[i+1]); b == betweenWords || b == somewhere || (b == insideWord &&
					splitsWord(rows[i], rows[i+1], l.width)) {
					l.signs++
				}
			}
		}
		layouts = append(layouts, l)
	}
	return layouts
}

// byColumn counts the signs that a terminal of some width wrapped the rows.
func byColumn(rows []string, widths []int, width int, judge *breakJudge) layout {
	l, widest := layout{width: width}, width == slices.Max(widths)
	for i := 0; i+1 < len(rows) && l.signs < enoughSigns; i++ {
		if widths[i] != width && (widths[i] != width-1 || !widest) {
			continue
		}
		switch b := judge.at(rows[i], rows[i+1]); {
		case widths[i] < width:
			// Copying from a terminal can drop the space in the last column.
			if b == betweenWords {
				l.signs++
			}
		case b == betweenWords:
			l.signs--
		case b == insideWord, widest && (b == somewhere || (b == unclear && usualWidth(width))):
			l.signs++
		}
	}
	return l
}

// isFull reports whether a row left no room for the start of the next.
func (l layout) isFull(width int, next string) bool {
	if l.byWord {
		return width > 0 && width+1+len(firstWord(next)) > l.width
	}
	return width == l.width || width == l.width-1
}

// splitsWord reports whether a program that wraps between words may still have broken a word here. It does so after a
// hyphen, and in a word that is longer than a row.
func splitsWord(row, next string, width int) bool {
	last := lastWord(row)
	return (len(last) > 1 && strings.HasSuffix(last, "-")) || (len(row) >= width && len(last)+len(firstWord(next)) > width)
}

// join reports whether the next row continues this one, and what stood between them. before is the earlier part of
// this row's line.
func (l layout) join(before, row, next string) (glue string, continues bool) {
	width := l.measure(row)
	if !l.isFull(width, next) {
		return "", false
	}
	exact := !l.byWord && width == l.width
	if exact && l.signs >= enoughSigns && !strings.HasPrefix(next, "  ") {
		return "", !surelyEnds(row, next)
	}
	b := l.judge.at(before+row, next)
	spaced := strings.HasSuffix(row, " ") || strings.HasPrefix(next, " ")
	switch {
	case b == lineEnd, b == likelyLineEnd && (!exact || l.signs < 2):
		return "", false
	case exact:
		return "", true
	case !l.byWord:
		return " ", b == betweenWords || (b == somewhere && !spaced)
	case !spaced && width > l.width && l.judge.isWord(firstWord(next)):
		return " ", true
	case spaced, b != betweenWords && splitsWord(before+row, next, l.width) && (width >= l.width || strings.HasSuffix(row, "-")):
		return "", true
	}
	return " ", true
}

func firstWord(row string) string {
	word, _, _ := strings.Cut(strings.TrimLeft(row, " "), " ")
	return word
}

func lastWord(row string) string { return row[strings.LastIndexByte(row, ' ')+1:] }
