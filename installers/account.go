package installers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// account returns a user of the machine, which may be an image.
func (m *machine) account(name string) (host.User, bool) {
	if m.h.Root == "" {
		user, err := host.LookupUser(name)
		return user, err == nil
	}
	fields := m.entryIn("/etc/passwd", name)
	if len(fields) < 6 {
		return host.User{Name: name}, name == "root"
	}
	user := host.User{Name: name, Home: fields[5]}
	var badUID, badGID error
	user.UID, badUID = strconv.Atoi(fields[2])
	user.GID, badGID = strconv.Atoi(fields[3])
	return user, badUID == nil && badGID == nil
}

// entryIn returns the fields of a name's line in /etc/passwd or /etc/group, or nil.
func (m *machine) entryIn(path, name string) []string {
	for _, line := range text.Lines(m.h.ReadText(path)) {
		if strings.HasPrefix(line, name+":") {
			return strings.Split(line, ":")
		}
	}
	return nil
}

// homeFor returns the home of an account that saltup makes. Salt runs commands there, and a onedir's Python writes to it.
func (m *machine) homeFor(name string) string {
	if m.platform.OS == "freebsd" {
		return "/var/db/salt/" + name
	}
	return "/var/lib/salt/" + name
}

// accountCommands returns the commands that make a system account which nobody can log in to, in a group of its name.
// There are none on a machine that has no tool for it.
func (m *machine) accountCommands(name string) [][]string {
	home, shell, hasGroup := m.homeFor(name), cmp.Or(m.h.LookPath("nologin"), "/bin/false"), m.entryIn("/etc/group", name) != nil
	switch {
	case m.platform.OS == "freebsd":
		command := []string{"pw", "useradd", "-n", name, "-c", "Salt", "-d", home, "-s", "/usr/sbin/nologin", "-h", "-"}
		if hasGroup {
			command = append(command, "-g", name)
		}
		return [][]string{command}
	case m.h.LookPath("useradd") != "":
		group := []string{"--user-group"}
		if hasGroup {
			group = []string{"--gid", name}
		}
		return [][]string{slices.Concat([]string{"useradd", "--system", "--no-create-home", "--home-dir", home, "--shell", shell,
			"--comment", "Salt"}, group, []string{name})}
	case m.h.LookPath("adduser") == "":
		return nil
	}
	// These are BusyBox's, as on Alpine.
	commands := [][]string{{"addgroup", "-S", name}, {"adduser", "-S", "-D", "-H", "-h", home, "-s", shell, "-g", "Salt", "-G", name, name}}
	if hasGroup {
		return commands[1:]
	}
	return commands
}

// addAccount makes the user of the daemons, unless it exists. An undo leaves it, since files may belong to it by then.
func (in *installer) addAccount() error {
	name := in.draft.record.User
	exists := func(context.Context) bool {
		_, found := in.account(name)
		return found
	}
	if name == "" || exists(context.Background()) {
		return nil
	}
	commands := in.accountCommands(name)
	switch {
	case in.image && !in.req.DryRun:
		return fmt.Errorf("the image has no user %s, and saltup runs no program in an image. Make the account first, as with `%s`",
			name, text.Command("useradd", "--root", in.h.Root, "--system", "--user-group", name))
	case commands == nil:
		return fmt.Errorf("there is no user %s, and neither useradd nor adduser is installed. Make the account, and run this again", name)
	}
	in.draft.add(plan.Step{
		Title: "Make the account " + name, Commands: commands, Irreversible: true, Done: exists,
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			for _, command := range in.accountCommands(name) {
				if _, err := tx.Run(ctx, host.Cmd{Args: command, Finish: true}); err != nil {
					return err
				}
			}
			return nil
		},
	})
	return nil
}

// addUserSettings makes the daemons change to a user. The user of an earlier run goes only to the roles that are new.
func (c configuration) addUserSettings(req Request, roles roleChoice) {
	user, forRoles := req.User, roles.all
	if user == "" {
		user, forRoles = c.draft.record.User, roles.added
	}
	var done []setting
	for _, name := range salt.OnlyDaemons(forRoles) {
		s := textSetting(salt.RoleNamed(name).ConfigRole, "user", user)
		if name == salt.Syndic {
			s.key = "syndic_user"
		}
		if user != "" && !slices.ContainsFunc(slices.Concat(done, req.settings()), s.isSameKeyAs) {
			c.addSetting(s, len(req.Files) > 0, roles.readersOf(s.role)...)
			done = append(done, s)
		}
	}
}
