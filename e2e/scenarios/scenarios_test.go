package scenarios

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/saltup/saltup/internal/lab"
	"github.com/saltup/saltup/internal/salt"
)

// A scenario is one row of the table that a run prints.
type scenario struct {
	name   string // TOPIC/NAME
	layout layout
	// waits marks one that mostly waits for time to pass. It starts early, and takes no turn from the others.
	waits bool
	// spoils marks one after which the machine is thrown away, and not restored.
	spoils bool
	// skip returns why the scenario does not apply to a release, or "". It may be nil.
	skip func(subject) string
	// play fails the test if Salt does not behave as the scenario says. What saltup does wrong goes in the outcome.
	play func(*testing.T, *machine) outcome
}

// rank puts those that wait first, and those that spoil their machine last.
func (sc scenario) rank() int {
	switch {
	case sc.waits:
		return -1
	case sc.spoils:
		return 1
	}
	return 0
}

func allScenarios() (all []scenario) {
	for _, h := range healthyMachines() {
		all = append(all, h.scenario())
	}
	for _, i := range installs() {
		all = append(all, i.scenario())
	}
	for _, f := range allFaults() {
		all = append(all, f.scenario())
	}
	return all
}

// subjects returns the newest release of each line of real Salt, or of the stand-in alone.
func subjects(chosen lab.Salt) (all []subject) {
	releases := slices.Concat(chosen.Releases(lab.Onedir), chosen.Releases(lab.Deb), chosen.Releases(lab.RPM))
	for _, release := range releases {
		sameLine := func(s subject) bool { return salt.LooseVersion(s.release).Line == salt.LooseVersion(release).Line }
		if speaksProtocol3(release) && !slices.ContainsFunc(all, sameLine) && (chosen.Real() || len(all) == 0) {
			all = append(all, subject{chosen, release})
		}
	}
	return all
}

// TestScenarios has a subtest for each RELEASE/TOPIC/NAME.
func TestScenarios(t *testing.T) {
	lab.Require(t)
	chosen, err := lab.ChosenSalt()
	if err != nil {
		t.Fatal(err)
	}
	all := subjects(chosen)
	if len(all) == 0 {
		t.Fatalf("%s has no release from 3006.12 or 3007.4 on", lab.RealSaltVariable)
	}
	for _, s := range all {
		t.Run(s.release, func(t *testing.T) {
			results := &table{subject: s}
			playAll(t, s, results)
			results.print(t)
		})
	}
}

// crowd returns how many scenarios run at once, and how many machines share those that use the plain onedir.
// Every other layout gets one machine. The stand-in's scenarios mostly wait for a timer, so they overlap more
// than those of real Salt, which mostly compute.
func (s subject) crowd() (turns, onedirMachines int) {
	if s.salt.Real() {
		return 2 * runtime.NumCPU(), runtime.NumCPU()
	}
	return 4 * runtime.NumCPU(), min(8, 5*runtime.NumCPU()/2)
}

// partOf returns every Nth scenario, from the Kth on, for a part written as K/N. For an empty part it returns them all.
func partOf(all []scenario, part string) (chosen []scenario, err error) {
	var k, n int
	if _, err := fmt.Sscanf(cmp.Or(part, "1/1"), "%d/%d", &k, &n); err != nil || k < 1 || k > n {
		return nil, fmt.Errorf("SALTUP_SCENARIO_PART is %q: give a part such as 1/4", part)
	}
	for i := k - 1; i < len(all); i += n {
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func playAll(t *testing.T, s subject, results *table) {
	queues := map[layout]chan scenario{}
	all, err := partOf(allScenarios(), os.Getenv("SALTUP_SCENARIO_PART"))
	if err != nil {
		t.Fatal(err)
	}
	slices.SortStableFunc(all, func(a, b scenario) int { return cmp.Compare(a.rank(), b.rank()) })
	for _, sc := range all {
		if queues[sc.layout] == nil {
			queues[sc.layout] = make(chan scenario, len(all))
		}
		queues[sc.layout] <- sc
	}
	turns, onedirMachines := s.crowd()
	turn := make(chan struct{}, turns)
	var lanes sync.WaitGroup
	for l, queue := range queues {
		close(queue)
		machines := 1
		if l == (layout{}) {
			machines = onedirMachines
		}
		for range machines {
			lanes.Go(func() {
				lane := &lane{subject: s, turn: turn, results: results}
				defer lane.discard(t)
				for sc := range queue {
					t.Run(sc.name, func(t *testing.T) { lane.play(t, sc) })
				}
			})
		}
	}
	lanes.Wait()
}

// A lane plays scenarios one after another, on a machine that it only starts when one of them needs it.
type lane struct {
	subject
	turn    chan struct{}
	results *table

	machine *machine
}

func (l *lane) play(t *testing.T, sc scenario) {
	why := l.lacks(sc.layout)
	if why == "" && sc.skip != nil {
		why = sc.skip(l.subject)
	}
	if why != "" {
		l.results.add(sc.name, "", "skipped: "+why)
		t.Skip(why)
	}
	if !sc.waits {
		l.turn <- struct{}{}
		defer func() { <-l.turn }()
	}
	played := false
	defer func() {
		if !played {
			l.results.add(sc.name, "", "BROKEN: Salt did not do what the scenario says")
		}
		if !played || sc.spoils || sc.layout.bare {
			l.discard(t)
		}
	}()
	l.prepare(t, sc.layout)
	result := sc.play(t, l.machine)
	played = true
	l.results.judge(t, sc.name, result)
}

// prepare leaves the lane with a healthy machine.
func (l *lane) prepare(t *testing.T, wanted layout) {
	if l.machine != nil {
		l.machine.restore(t)
		return
	}
	l.machine = &machine{subject: l.subject, layout: wanted}
	if err := l.machine.boot(); err != nil {
		t.Fatal(err)
	}
	l.machine.install(t)
}

func (l *lane) discard(t *testing.T) {
	if l.machine != nil {
		if err := l.machine.close(); err != nil {
			t.Error(err)
		}
	}
	l.machine = nil
}

func TestTheTablesAreSound(t *testing.T) {
	seen := map[string]bool{}
	for _, sc := range allScenarios() {
		if seen[sc.name] {
			t.Errorf("two scenarios are named %s", sc.name)
		}
		seen[sc.name] = true
	}
	for _, f := range allFaults() {
		if f.kinds == "" || f.names == "" {
			t.Errorf("%s does not say what the doctor must find", f.name)
		}
	}
}

func TestThePartsMakeUpTheWhole(t *testing.T) {
	played := map[string]int{}
	for _, part := range []string{"1/4", "2/4", "3/4", "4/4"} {
		chosen, _ := partOf(allScenarios(), part)
		for _, sc := range chosen {
			played[sc.name]++
		}
	}
	for _, sc := range allScenarios() {
		if played[sc.name] != 1 {
			t.Errorf("%s is in %d parts", sc.name, played[sc.name])
		}
	}
}

// from is the skip of a scenario that needs a feature of a later line.
func from(line int) func(subject) string {
	return func(s subject) string {
		if salt.LooseVersion(s.release).Line < line {
			return fmt.Sprintf("it needs Salt %d", line)
		}
		return ""
	}
}

// withTwoReleases is the skip of a scenario that needs $other_release.
func withTwoReleases(format lab.Format) func(subject) string {
	return func(s subject) string {
		if s.other(format, speaksProtocol3) == "" {
			return fmt.Sprintf("it needs a second release as a %s", format)
		}
		return ""
	}
}
