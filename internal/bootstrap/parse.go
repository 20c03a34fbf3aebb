package bootstrap

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Command is a command line of the script's, with its environment.
type Command struct {
	DryRun, JSON bool
	// When Help or Version is set, the rest of the command line is not acted on.
	Help, Version bool
	NoColour      bool
	TempDir       string

	// given holds every value of each option, and "" for each use of a switch.
	given map[rune][]string
	// words are the install type and its argument.
	words     []string
	configDir string
	// warnings name the environment variables that have no effect.
	warnings []string
}

const seeHelp = "`saltup bootstrap -h` lists the options and types"

// Parse reads a command line as getopts does.
func Parse(args []string, getenv func(string) string) (Command, error) {
	c := Command{given: map[rune][]string{}}
	c.readEnvironment(getenv)
	err := c.readArguments(args)
	if c.NoColour = c.has('n'); err == nil && c.value('T') != "" {
		c.TempDir, err = filepath.Abs(c.value('T'))
	}
	return c, err
}

func (c *Command) readEnvironment(getenv func(string) string) {
	for _, o := range options {
		if o.variable == "" {
			continue
		}
		switch value := strings.TrimSpace(getenv(o.variable)); {
		case value == "", o.value == "" && value == "0":
		case o.value != "":
			c.given[o.letter] = []string{value}
		case value == "1":
			c.given[o.letter] = []string{""}
		default:
			c.warnings = append(c.warnings, fmt.Sprintf("%s=%s has no effect: only 1 switches it on", o.variable, value))
		}
	}
	for _, v := range ignoredVariables {
		if getenv(v.name) != "" {
			c.warnings = append(c.warnings, noEffect(v.name, v.why))
		}
	}
	// The variable is the number of colours that the terminal has.
	if n, err := strconv.Atoi(getenv("BS_COLORS")); err == nil && n == 0 {
		c.given['n'] = []string{""}
	}
	c.configDir = getenv("BS_SALT_ETC_DIR")
}

func (c *Command) readArguments(args []string) (err error) {
	optionsEnded := false
	for len(args) > 0 && !c.Help && !c.Version {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "--dry-run":
			c.DryRun = true
		case arg == "--json":
			c.JSON = true
		case arg == "--help":
			c.Help = true
		case arg == "--" && !optionsEnded:
			optionsEnded = true
		case len(arg) < 2 || arg[0] != '-':
			c.words, optionsEnded = append(c.words, arg), true
		case strings.HasPrefix(arg, "--"):
			return fmt.Errorf("unknown option %q: %s", arg, seeHelp)
		case optionsEnded:
			return fmt.Errorf("options are only allowed before the install type: move %q to the front", arg)
		default:
			if args, err = c.readCluster(arg[1:], args); err != nil {
				return err
			}
		}
	}
	return nil
}

// readCluster reads the letters after one "-", and returns the arguments that are left.
func (c *Command) readCluster(letters string, args []string) ([]string, error) {
	for letters != "" && !c.Help && !c.Version {
		letter, size := utf8.DecodeRuneInString(letters)
		letters = letters[size:]
		o, known := findOption(letter)
		value := ""
		switch {
		case removed[letter] != "":
			return nil, fmt.Errorf("option -%c was removed from bootstrap-salt.sh (%s): leave it out", letter, removed[letter])
		case !known:
			return nil, fmt.Errorf("unknown option %q: %s", "-"+string(letter), seeHelp)
		case o.value == "":
		case letters != "":
			value, letters = letters, ""
		case len(args) == 0:
			return nil, fmt.Errorf("option -%c needs a value: -%c %s", letter, letter, o.value)
		default:
			value, args = args[0], args[1:]
		}
		c.given[letter] = append(c.given[letter], value)
		c.Help, c.Version = c.has('h'), c.has('v')
	}
	return args, nil
}

// has reports whether a switch is on.
func (c Command) has(letter rune) bool { return len(c.given[letter]) > 0 }

// value returns an option's last value. The script's word for none is "null".
func (c Command) value(letter rune) string {
	values := c.given[letter]
	if len(values) == 0 || values[len(values)-1] == "null" {
		return ""
	}
	return values[len(values)-1]
}

// check refuses the combinations that the script refuses.
func (c Command) check(git bool) error {
	minion, master := c.minion(), c.has('M') || c.has('Q')
	for _, rule := range []struct {
		broken  bool
		message string
	}{
		{!minion && !c.masterSide() && !c.has('C'), "nothing to install or configure: with -N, add -M, -S or -W"},
		{!minion && c.value('A') != "", "-A names a minion's master, but -N installs no minion: leave one of them out"},
		{!minion && c.value('i') != "", "-i names a minion, but -N installs none: leave one of them out"},
		{!minion && !c.has('C') && c.value('j') != "", "-j configures a minion, but -N installs none: leave one of them out"},
		{!master && !c.has('C') && c.value('J') != "",
			"-J configures a master, but none is installed: add -M, or -C for one that is there"},
		{!git && c.value('V') != "", "-V is only for the install type git: leave it out, or use `saltup install --method venv`"},
		{!git && c.has('a'), "-a is only for the install type git: leave it out"},
		{c.has('a') && c.value('V') == "", "-a needs a virtual environment: add -V DIR"},
	} {
		if rule.broken {
			return errors.New(rule.message)
		}
	}
	return nil
}

func (c Command) minion() bool { return !c.has('N') || c.has('Q') }

// masterSide reports whether a role that reads the master's files is asked for.
func (c Command) masterSide() bool { return slices.ContainsFunc([]rune("MSWQ"), c.has) }

func noEffect(what, why string) string { return what + " has no effect here: " + why }
