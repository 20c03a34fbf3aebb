package scenarios

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// A fault is something that stops Salt working, and what the doctor must say of it.
// Its scripts may use words.sh. They run in the minion's root, unless their comment says otherwise.
type fault struct {
	name string
	on   layout
	skip func(subject) string

	// given sets up what the fault breaks, where a plain master and minion lack it.
	given string
	// put brings the fault about. Before it, putOnMaster runs in the master's root.
	put, putOnMaster string
	// undo takes back what restore in words.sh does not. A fault that spoils the machine has none.
	undo   string
	spoils bool

	// proof runs in the master's root. It must succeed before the fault, and fail with it. The default is ping.
	proof string
	// logs is a pattern for what Salt logs about the fault, if it logs anything.
	logs string
	// age is how long the fault must have lasted before the doctor can tell it from a slow start.
	age time.Duration

	// kinds lists, with spaces, the kinds that the first finding may have.
	kinds string
	// names is a pattern for the file, setting or file system that the first finding must name.
	names string
	// partly means that Salt still does some of its work, so that a warning will do in place of an error.
	partly bool
	// fixable means that the repair needs no judgement, so that --fix must make the proof succeed again.
	fixable bool
}

func allFaults() (all []fault) {
	for _, topic := range []struct {
		name   string
		faults []fault
	}{
		{"keys", keyFaults()}, {"settings", settingFaults()}, {"versions", versionFaults()}, {"resources", resourceFaults()},
		{"code", codeFaults()}, {"daemons", daemonFaults()}, {"packages", packageFaults()}, {"jobs", jobFaults()},
	} {
		for _, f := range topic.faults {
			f.name = topic.name + "/" + f.name
			f.proof = cmp.Or(f.proof, ping)
			all = append(all, f)
		}
	}
	return all
}

func (f fault) scenario() scenario {
	return scenario{name: f.name, layout: f.on, waits: f.age > 0, spoils: f.spoils, skip: f.skip, play: f.play}
}

func (f fault) play(t *testing.T, m *machine) outcome {
	defer m.must(t, m.minion, f.undo)
	f.prove(t, m)
	if evidenceDir() != "" {
		return outcome{}
	}
	found := m.saltup(t, m.minion, "saltup doctor")
	if wrong := f.misjudgedBy(found); wrong != "" || !f.fixable {
		return found.outcome("%s", wrong)
	}
	repair := m.saltup(t, m.minion, "saltup doctor --fix --yes")
	if _, worked := m.triesUntilSuccess(t, m.master, f.proof, patience/4); !worked || repair.Exit != 0 {
		found.Result = repair.Result
		return found.outcome("--fix does not mend it")
	}
	return found.outcome("")
}

// bringAbout puts the fault into a healthy machine.
func (f fault) bringAbout(t *testing.T, m *machine) {
	t.Helper()
	if m.must(t, m.minion, f.given); f.given != "" || f.proof != ping {
		m.awaitSuccess(t, m.master, f.proof)
	}
	m.must(t, m.master, f.putOnMaster)
	m.must(t, m.minion, f.put)
}

// prove puts the fault in, and fails the test unless Salt then stops working and logs what the table says.
func (f fault) prove(t *testing.T, m *machine) {
	t.Helper()
	f.bringAbout(t, m)
	since := time.Now()
	m.settle()
	proof := m.run(t, m.master, f.proof)
	logged := m.awaitLog(t, f.logs)
	time.Sleep(time.Until(since.Add(f.age)))
	if evidenceDir() != "" {
		m.saveEvidence(t, f.name, fmt.Sprintf("Given:\n%s\n\nThe fault:\n%s\n%s\n\nThe proof, %s\nSaved %s after the fault.\n",
			f.given, f.putOnMaster, f.put, proof, time.Since(since).Round(time.Second)))
	}
	if proof.Exit == 0 {
		t.Fatalf("Salt still works: %s", proof)
	}
	if !logged {
		t.Fatalf("Salt did not log %q:\n%s", f.logs, lastLines(m.said(t), 40))
	}
}

func (m *machine) awaitLog(t *testing.T, pattern string) bool {
	t.Helper()
	logs := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(patience / 4); pattern != "" && !logs.MatchString(m.said(t)); time.Sleep(time.Second / 2) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// misjudgedBy says what is wrong with the doctor's first finding, or returns "".
func (f fault) misjudgedBy(found report) string {
	problems := found.problems()
	switch {
	case len(problems) == 0:
		return "missed"
	case !slices.Contains(strings.Fields(f.kinds), problems[0].Kind):
		return "want the kind " + strings.ReplaceAll(f.kinds, " ", " or ")
	case !regexp.MustCompile(f.names).MatchString(problems[0].told()):
		return "it does not name " + f.names
	case problems[0].Severity != "error" && !f.partly:
		return "want an error"
	case problems[0].Severity == "error" && found.Exit != 1:
		return "want exit status 1"
	}
	return ""
}

// atLine is a pattern for a setting and its place, which is a line of the file that configure in words.sh writes.
func atLine(role string, line int, setting string) string {
	place := fmt.Sprintf(`/etc/salt/%s\.d/zz-site\.conf(, line |:)%d\b`, role, line)
	return fmt.Sprintf("%s.*%s|%[2]s.*%[1]s", place, setting)
}
