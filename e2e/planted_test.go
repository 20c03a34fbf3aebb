package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

var plantSeed = flag.Uint64("plant-seed", 1, "the seed of TestNothingPlantedIsLost")

// A garden is a tree of Salt in which a test plants things of a user's.
type garden struct {
	*lab.Root
	t      *testing.T
	random *rand.Rand
	tree   string
	// planted maps a unique word to the path whose contents, or link target, hold it.
	planted map[string]string
	count   int
}

func (g *garden) pick(choices ...string) string { return choices[g.random.IntN(len(choices))] }

// somewhere returns a unique word, and a free path in the tree that ends in it.
func (g *garden) somewhere() (word, place string) {
	g.count++
	word = fmt.Sprintf("planted%03d", g.count)
	site := "lib/python3.11/site-packages"
	dir := g.pick(".", "bin", "extras-3.11", "my files/deep", site, site+"/salt", site+"/salt/__pycache__", site+"/extras-of-mine")
	return word, path.Join(g.tree, dir, g.pick("", ".", "a b ")+word)
}

// plant leaves one of each kind of thing. All have old times, as after mv or rsync -a.
func (g *garden) plant() {
	script := ""
	for _, kind := range []string{
		`echo WORD >/root/moved; touch -d 2001-01-01 /root/moved; mv /root/moved 'PLACE'`,
		`ln -s /nowhere/WORD 'PLACE'; touch -h -d 2001-01-01 'PLACE'`,
		`mkdir /srv/WORD; echo WORD >/srv/WORD/file; ln -s /srv/WORD 'PLACE'`,
	} {
		word, place := g.somewhere()
		script += fmt.Sprintf("mkdir -p '%s'\n", path.Dir(place)) + strings.NewReplacer("WORD", word, "PLACE", place).Replace(kind) + "\n"
		g.planted[word] = place
	}
	word, _ := g.somewhere()
	edited := g.tree + "/lib/python3.11/site-packages/" + g.pick("salt/minion.py", "salt/state.py", "yaml/nodes.py")
	g.planted[word] = edited
	g.Sh(g.t, script+fmt.Sprintf("touch -r %s /root/time; echo '# %s' >>%[1]s; touch -r /root/time %[1]s", edited, word))
}

// wantAllFound looks for each planted thing in its place, and under its path in the backups.
func (g *garden) wantAllFound(after string) {
	script := ""
	for word, place := range g.planted {
		script += fmt.Sprintf(`for p in '%s' /var/lib/saltup/backups/*'%[1]s'; do readlink "$p" || cat "$p" || :; done 2>/dev/null |
			grep -q %s || echo '%[1]s'`+"\n", place, word)
	}
	script += `for source in /srv/planted*; do grep -q "${source##*/}" "$source/file" || echo "$source"; done`
	if lost := g.Sh(g.t, script); lost != "" {
		g.t.Fatalf("with -plant-seed %d, %s lost:\n%s", *plantSeed, after, lost)
	}
}

// wantRefusedWhileMounted binds something of the same file system into the tree, and runs a command that must leave it alone.
func (g *garden) wantRefusedWhileMounted(args []string) {
	word, place := g.somewhere()
	bind := g.pick(
		`mkdir -p 'PLACE'; mount --bind /srv/WORD 'PLACE'`,
		`mkdir -p "$(dirname 'PLACE')"; touch 'PLACE'; mount --bind /srv/WORD/file 'PLACE'`,
		`mkdir -p 'PLACE'; mount -t tmpfs none 'PLACE'`,
	)
	g.Sh(g.t, strings.NewReplacer("WORD", word, "PLACE", place).Replace("mkdir /srv/WORD; echo WORD >/srv/WORD/file; "+bind))
	g.Mirror.Downloads()
	g.Run(g.t, append([]string{"saltup"}, args...)...).Want(g.t, 1, place, "umount")
	if downloads := g.Mirror.Downloads(); len(downloads) > 0 {
		g.t.Errorf("the refusal came after %q", downloads)
	}
	g.Must(g.t, "umount", place)
}

func TestNothingPlantedIsLost(t *testing.T) {
	t.Parallel()
	for method, tree := range map[string]string{"onedir": onedirTop, "venv": "/opt/saltstack/venv"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			r := lab.Start(t, lab.Options{})
			random := rand.New(rand.NewPCG(*plantSeed, uint64(len(method))))
			g := &garden{Root: r, t: t, tree: tree, planted: map[string]string{}, random: random}
			r.Write(t, "/etc/pip.conf", "[global]\nindex-url = "+lab.Index+"\n")
			version, other := lab.Older, lab.Latest
			install(t, r, version, "--method", method, "--master", "127.0.0.1")

			changes := []string{"upgrade", "repair"}
			if method == "onedir" { // A venv takes several times as long to build.
				changes = append(changes, "upgrade", "failed upgrade", "upgrade without a record")
			}
			g.random.Shuffle(len(changes), func(a, b int) { changes[a], changes[b] = changes[b], changes[a] })
			for _, change := range append(changes, "uninstall") {
				g.plant()
				args, exit := installArgs(other), 0
				switch change {
				case "repair":
					r.Must(t, "rm", tree+"/lib/python3.11/site-packages/salt/payload.py")
					args = installArgs(version)
				case "failed upgrade":
					args, exit = installArgs(lab.Dies, "--settle", "5s"), 1
				case "uninstall":
					args = []string{"uninstall", "--yes"}
				case "upgrade without a record":
					r.Must(t, "rm", "-f", tree+"/.saltup.contents")
					fallthrough
				default:
					version, other = other, version
				}
				g.wantRefusedWhileMounted(args)
				saltup(t, r, exit, args...)
				g.wantAllFound(change)
			}
			wantNoSalt(t, r)
		})
	}
}
