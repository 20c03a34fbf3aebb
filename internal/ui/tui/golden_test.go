package tui

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/saltup/saltup/internal/ui"
)

var update = flag.Bool("update", false, "write the golden frames again")

// Before accepting a changed frame, look at it: `cat` it, or draw it with scripts/screenshot.
func TestGoldenFrames(t *testing.T) {
	states := map[string]func(*session){
		"healthy":      func(s *session) { s.machine.report = healthyReport(); s.press("r") },
		"findings":     func(*session) {},
		"interpreters": func(s *session) { s.press("2") },
		"plan":         func(s *session) { s.press("f") },
		"repairing": func(s *session) {
			s.press("f y")
			s.untilRunning()
			s.t.Cleanup(s.finish)
		},
		"failed": func(s *session) {
			s.machine.failure = errors.New("`apt-get install python3-tornado` exited with status 100:\n" +
				"  dpkg: error: No space left on device")
			s.press("f y")
			s.finish()
		},
	}
	for name, reach := range states {
		for _, size := range [][2]int{{80, 24}, {140, 36}, {44, 18}} {
			name := fmt.Sprintf("%s-%dx%d", name, size[0], size[1])
			t.Run(name, func(t *testing.T) {
				s := start(t, brokenReport(), ui.Theme{Color: true, Unicode: true}, size[0], size[1])
				reach(s)
				path, frame := "testdata/"+name+".golden", s.render()+"\n"
				if *update {
					if err := os.WriteFile(path, []byte(frame), 0o644); err != nil {
						t.Fatal(err)
					}
				}
				if want, err := os.ReadFile(path); err != nil || frame != string(want) {
					t.Errorf("the frame is not %s (%v). Got:\n%s\nWant:\n%s", path, err, frame, want)
				}
			})
		}
	}
}
