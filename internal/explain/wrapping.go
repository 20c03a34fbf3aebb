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

// enoughSigns is how many breaks prove a wrapping. The count stops there, because classifying a break is slow.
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

// wrapping says how some rows were wrapped. The zero value says that they were not.
type wrapping struct {
	width   int
	measure func(string) int
	// byWord is true when lines were broken between words, and false when at the last column, as a terminal does.
	byWord bool
	// signs counts the breaks that show this wrapping.
	signs  int
	breaks *breakClassifier
}

// guessWrapping tries the widths that the rows suggest, and takes the one with the most breaks that cannot be the end
// of a line. The length of the widest row alone proves nothing, since every log has a widest row.
func guessWrapping(rows []string, last wrapping) wrapping {
	breaks := &breakClassifier{rows: rows}
	lastFits := last.signs > 0 && !slices.ContainsFunc(rows, func(row string) bool { return last.measure(row) > last.width })
	if last.breaks = breaks; lastFits && last.signs >= enoughSigns {
		return last
	}
	var best wrapping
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
		for _, w := range wrappingsOf(rows, widths, breaks) {
			if w.measure, w.breaks = measure, breaks; w.signs > best.signs {
				best = w
			}
		}
	}
	if lastFits && last.signs > best.signs {
		return last
	}
	return best
}

// wrappingsOf returns the wrappings that could have made rows of these widths.
func wrappingsOf(rows []string, widths []int, breaks *breakClassifier) []wrapping {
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
	var wrappings []wrapping
	for width := min(widest, maxWidth); width >= minWidth; width-- {
		// Wider rows may be prose around the pasted ones, but then it takes more signs to believe in a width.
		needed := 3
		if width == widest || usualWidth(width) {
			needed = 1
		}
		if counts[width] >= needed && (needed == 1 || width == commonest) {
			if w := byColumn(rows, widths, width, breaks); w.signs >= needed {
				wrappings = append(wrappings, w)
			}
		}
	}
	if widestOfWords <= maxWidth {
		w := wrapping{width: widestOfWords, byWord: true}
		for i := 0; i+1 < len(rows) && w.signs < enoughSigns; i++ {
			if w.isFull(widths[i], rows[i+1]) {
				if b := breaks.at(rows[i], rows[i+1]); b == betweenWords || b == continuesSpaceUnknown || (b == insideWord &&
					splitsWord(rows[i], rows[i+1], w.width)) {
					w.signs++
				}
			}
		}
		wrappings = append(wrappings, w)
	}
	return wrappings
}

// byColumn counts the signs that a terminal of some width wrapped the rows.
func byColumn(rows []string, widths []int, width int, breaks *breakClassifier) wrapping {
	w, widest := wrapping{width: width}, width == slices.Max(widths)
	for i := 0; i+1 < len(rows) && w.signs < enoughSigns; i++ {
		if widths[i] != width && (widths[i] != width-1 || !widest) {
			continue
		}
		switch b := breaks.at(rows[i], rows[i+1]); {
		case widths[i] < width:
			// Copying from a terminal can drop the space in the last column.
			if b == betweenWords {
				w.signs++
			}
		case b == betweenWords:
			w.signs--
		case b == insideWord, widest && (b == continuesSpaceUnknown || (b == unclear && usualWidth(width))):
			w.signs++
		}
	}
	return w
}

// isFull reports whether a row left no room for the start of the next.
func (w wrapping) isFull(width int, next string) bool {
	if w.byWord {
		return width > 0 && width+1+len(firstWord(next)) > w.width
	}
	return width == w.width || width == w.width-1
}

// splitsWord reports whether a program that wraps between words may still have broken a word here. It does so after a
// hyphen, and in a word that is longer than a row.
func splitsWord(row, next string, width int) bool {
	last := lastWord(row)
	return (len(last) > 1 && strings.HasSuffix(last, "-")) || (len(row) >= width && len(last)+len(firstWord(next)) > width)
}

// join reports whether the next row continues this one, and what stood between them. before is the earlier part of
// this row's line.
func (w wrapping) join(before, row, next string) (glue string, continues bool) {
	width := w.measure(row)
	if !w.isFull(width, next) {
		return "", false
	}
	exact := !w.byWord && width == w.width
	if exact && w.signs >= enoughSigns && !strings.HasPrefix(next, "  ") {
		return "", !surelyEnds(row, next)
	}
	b := w.breaks.at(before+row, next)
	spaced := strings.HasSuffix(row, " ") || strings.HasPrefix(next, " ")
	switch {
	case b == lineEnd, b == likelyLineEnd && (!exact || w.signs < 2):
		return "", false
	case exact:
		return "", true
	case !w.byWord:
		return " ", b == betweenWords || (b == continuesSpaceUnknown && !spaced)
	case !spaced && width > w.width && w.breaks.isWord(firstWord(next)):
		return " ", true
	case spaced, b != betweenWords && splitsWord(before+row, next, w.width) && (width >= w.width || strings.HasSuffix(row, "-")):
		return "", true
	}
	return " ", true
}

func firstWord(row string) string {
	word, _, _ := strings.Cut(strings.TrimLeft(row, " "), " ")
	return word
}

func lastWord(row string) string { return row[strings.LastIndexByte(row, ' ')+1:] }
