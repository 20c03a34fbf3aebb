package ui

// Warn shows warnings that came up after the plan was shown.
func (t Terminal) Warn(warnings []string) {
	p := t.page()
	p.warnings(warnings)
	t.tell(p)
}

func (p *Page) warnings(warnings []string) {
	for _, warning := range Clean(warnings) {
		p.Prose(p.Paint(Caution, "warning:")+" ", Normal, warning)
	}
}

// Suggest shows a command that the user may want to run next, under the words that lead up to it.
func (t Terminal) Suggest(lead, command string) {
	p := t.page()
	p.Prose("", Normal, Clean(lead))
	p.Verbatim("  ", Normal, Clean(command))
	t.tell(p)
}
