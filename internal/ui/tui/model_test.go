package tui

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/ui"
)

func broken(t *testing.T) *session { return start(t, brokenReport(), ui.Theme{}, 80, 24) }

func TestChecksAppearBeforeTheSlowestEnds(t *testing.T) {
	s := broken(t)
	_ = s.diagnose() // Never run: the diagnosis does not end.
	s.shows("Checking")
	s.checking.update(doctor.Check{ID: "a", Title: "Quick", Status: doctor.Running})
	s.checking.update(doctor.Check{ID: "b", Title: "Slow", Status: doctor.Running})
	s.checking.update(doctor.Check{ID: "a", Title: "Quick", Status: doctor.OK})
	s.shows("+ ok       Quick\n | running  Slow")
	s.press("f")
	s.shows("![Plan]")
}

func TestSelectionMovesAndStopsAtTheEnds(t *testing.T) {
	s := broken(t)
	s.press("k up")
	s.shows("> x error   Salt cannot import tornado", "1 of 3")
	s.press("j")
	s.shows("soft_unicode", "2 of 3")
	s.press("down j j")
	s.shows("> ! warning", "3 of 3", "!f fix")
	s.press("f")
	s.shows("does not repair this one", "![Plan]")
}

func TestLongEvidenceScrollsUnderItsCommand(t *testing.T) {
	report := brokenReport()
	for i := range 100 {
		report.Findings[0].Evidence = append(report.Findings[0].Evidence, fmt.Sprintf("frame %d.", i))
	}
	s := start(t, report, ui.Theme{}, 80, 24)
	s.shows("ModuleNotFoundError", "PgDn for more", "!frame 99.", "apt-get install")
	s.press(strings.Repeat("pgdown ", 30))
	s.shows("!ModuleNotFoundError", "frame 99.", "apt-get install")
	s.press("K")
	s.shows("frame 98.", "!frame 99.")
}

func TestNothingIsAppliedWithoutAPlanOnShow(t *testing.T) {
	for _, keys := range []string{"y", "f n y", "f esc y", "f tab y", "f ? y", "f r y"} {
		s := broken(t)
		if s.press(keys); len(s.repairs) > 0 {
			t.Errorf("%q started a repair", keys)
		}
	}
}

func TestARepairedFindingIsSeenToBeGone(t *testing.T) {
	s := broken(t)
	s.press("f y")
	s.untilRunning()
	s.shows("Unpacking python3-tornado")
	s.press("f y r")
	s.finish()
	s.shows("+ fixed   missing-module:tornado", "> x error   jinja2", "!cannot import tornado")
	if s.machine.applied != 1 {
		t.Errorf("applied %d plans, want 1", s.machine.applied)
	}
}

func TestFixAllLeavesOutWhatIsIgnoredOrNotFixable(t *testing.T) {
	report := brokenReport()
	report.Findings[0].Ignored = true
	s := start(t, report, ui.Theme{}, 80, 24)
	if s.press("a"); len(s.machine.chosen) != 1 || s.machine.chosen[0].Subject != "jinja2" {
		t.Errorf("planned for %v, want jinja2 alone", s.machine.chosen)
	}
}

func TestARepairThatDidNotHelpSaysSo(t *testing.T) {
	s := broken(t)
	s.press("f")
	s.machine.chosen = nil
	s.press("y")
	s.finish()
	s.shows("the finding remains", "!fixed")
}

func TestAPanicInARepairIsItsFailure(t *testing.T) {
	s := broken(t)
	s.machine.started = make(chan struct{})
	close(s.machine.started)
	s.press("f y")
	s.finish()
	s.shows("The repair failed", "a bug in saltup")
}

func TestWithoutRootThePlanShowsSudo(t *testing.T) {
	s := broken(t)
	s.doctor.Sudo = "sudo saltup doctor --fix"
	s.press("f y c")
	s.shows("apt-get install python3-tornado", "$ sudo saltup doctor --fix", "!y apply")
	if len(s.repairs) > 0 || fmt.Sprint(s.others) != "[sudo saltup doctor --fix]" {
		t.Errorf("%d repairs, and copied %v", len(s.repairs), s.others)
	}
}

func TestCtrlCEndsARepairAtASafePoint(t *testing.T) {
	s := broken(t)
	s.press("f y ctrl+c ctrl+c")
	s.untilRunning()
	s.shows("Stopping at the next safe point")
	if s.quit {
		t.Fatal("quit in the middle of a repair")
	}
	if s.finish(); !s.quit || !errors.Is(s.lastRepair().err, context.Canceled) {
		t.Errorf("quit = %v, error = %v", s.quit, s.lastRepair().err)
	}
}

func TestQuitWaitsForTheDiagnosisAfterARepair(t *testing.T) {
	s := broken(t)
	if s.press("a y q q"); s.quit {
		t.Fatal("quit in the middle of a repair")
	}
	if s.finish(); !s.quit || s.stale || s.report.Failed() {
		t.Errorf("quit = %v, stale = %v, findings = %v", s.quit, s.stale, s.report.Findings)
	}
}

func TestCopySaveAndHelp(t *testing.T) {
	s := broken(t)
	if s.press("c"); len(s.others) != 1 || s.others[0] != tea.SetClipboard("apt-get install python3-tornado")() {
		t.Errorf("c sent %v", s.others)
	}
	s.press("s")
	s.shows("Saved the report as /root/saltup-report.md")
	s.press("?")
	for _, binding := range s.keys.listed() {
		s.shows(binding.Help().Desc)
	}
}

// Whatever the text, the size and the keys, a frame fits its terminal and holds
// nothing that the terminal would obey or could not show.
func TestEveryFrameIsSafeAndFits(t *testing.T) {
	pieces := []string{"\x1b[2J", "\x1b]52;c;eA==\a", "\u009b", "\r", "\n", "\t", " ", "é", "日本語", "\xff", "word", strings.Repeat("x", 90)}
	outside := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6), func(parts []string) string { return strings.Join(parts, "") })
	keys := rapid.SampledFrom(strings.Fields("j k J pgdown tab 2 3 4 f a esc ? c s r"))
	rapid.Check(t, func(rt *rapid.T) {
		r := brokenReport()
		f, python := &r.Findings[0], &r.Interpreters[0]
		for _, field := range []*string{
			&f.Summary, &f.Subject, &f.Advice, &f.Evidence[0], &f.Commands[0], &r.Program.Name, &r.Checks[0].Detail,
			&python.Path, &python.Commands[0], &python.SearchPath[1].Modules[0].Version,
		} {
			*field = outside.Draw(rt, "text")
		}
		theme := ui.Theme{Unicode: rapid.Bool().Draw(rt, "unicode")}
		width, height := rapid.IntRange(1, 160).Draw(rt, "width"), rapid.IntRange(1, 40).Draw(rt, "height")
		s := start(t, r, theme, width, height)
		for _, key := range rapid.SliceOfN(keys, 1, 8).Draw(rt, "keys") {
			s.press(key)
			lines := strings.Split(s.render(), "\n")
			if len(lines) != height {
				rt.Fatalf("%d lines on a terminal of %d", len(lines), height)
			}
			for _, line := range lines {
				unfit := func(r rune) bool { return unicode.IsControl(r) || !theme.Unicode && r > unicode.MaxASCII }
				if ansi.StringWidth(line) > width || strings.ContainsFunc(line, unfit) {
					rt.Fatalf("line %q on a terminal of %d", line, width)
				}
			}
		}
	})
}
