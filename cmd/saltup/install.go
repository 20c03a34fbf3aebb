package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/saltup/saltup/installers"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
	"github.com/saltup/saltup/internal/ui"
)

func (a *app) installCommand() *cobra.Command {
	req := installers.Request{Settle: installers.DefaultSettle, Wait: installers.DefaultWait}
	var opts changeOptions
	described := installFlags(&req)
	opts.addDetachFlag(described)
	cmd := &cobra.Command{
		Use:   "install [VERSION]",
		Short: "Install, upgrade or adopt Salt, and prove that it runs",
		Long: `Install Salt, configure it, start its daemons and prove that they work.
The same command again changes nothing. With another version it upgrades or
downgrades, and with another --method it changes method. Both keep keys,
configuration and extra libraries, and are undone if the minion is lost.

VERSION is latest, lts, a line (3006) or a release (3008.1). Without it, saltup
keeps what it was asked for before, and else takes the latest.

A flag that describes the install can also come from a variable: SALTUP_MASTER
for --master, SALTUP_NO_START for --no-start, and SALTUP_VERSION. A flag wins.
SALTUP_SET and SALTUP_GRAIN take one KEY=VALUE on each line.

A VALUE is YAML, as on Salt's command line. Each setting and grain goes into a
drop-in of its own, and stays until --unset or --remove-grain takes it back.`,
		Example: `  saltup install --master salt.example.org --id web1
  saltup install 3006 --role master,minion --master 127.0.0.1 --yes
  saltup install --user salt --set log_level=info --grain 'roles=[web, db]'
  saltup install --masterless
  saltup install --method onedir --repo https://mirror.example.org/salt --pip pygit2
  salt 'web*' cmd.run 'saltup install 3008 --yes --detach'
  saltup install --from salt-3008.1-onedir-linux-x86_64.tar.xz --sha256 HEX`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return fmt.Errorf("install takes one VERSION, and got %q: a list, such as that of --role, is joined by commas", args)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.fillFromEnvironment(described); err != nil {
				return err
			}
			if req.Version = a.host.Getenv("SALTUP_VERSION"); len(args) > 0 {
				req.Version = args[0]
			}
			if err := a.askForRoles(cmd.Context(), &req, opts); err != nil {
				return err
			}
			return a.install(cmd.Context(), req, opts)
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(described)
	cmd.Flags().StringVar(&req.Root, "root", "", "build an image under `DIR`: onedir only, nothing is started")
	opts.addFlags(cmd)
	return cmd
}

// installFlags returns the flags that describe an install. Each of them can also be set by a SALTUP_ variable.
func installFlags(req *installers.Request) *pflag.FlagSet {
	flags := pflag.NewFlagSet("install", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar(&req.Method, "method", "auto", "`METHOD`: auto, package, onedir or venv")
	flags.StringSliceVar(&req.Roles, "role", nil, "`ROLES`: "+strings.Join(salt.Roles(), ", ")+" (default minion)")
	flags.StringSliceVar(&req.RemoveRoles, "remove-role", nil, "retire `ROLES`, and keep their keys and configuration")
	flags.StringVar(&req.Master, "master", "", "the minion's master: a `HOST`, or several with commas")
	flags.StringVar(&req.ID, "id", "", "the minion's `ID`")
	flags.StringVar(&req.MasterFinger, "master-finger", "", "fingerprint that the master's key must have, in `HEX`")
	flags.BoolVar(&req.Masterless, "masterless", false, "set the minion up for salt-call alone, with no master and no daemon")
	flags.StringArrayVar(&req.Settings, "set", nil, "set `KEY=VALUE` for the minion, or master:KEY=VALUE (may be repeated)")
	flags.StringSliceVar(&req.RemoveSettings, "unset", nil, "take back the settings `KEYS`, each KEY or master:KEY")
	flags.StringArrayVar(&req.Grains, "grain", nil, "give the minion the grain `NAME=VALUE` (may be repeated)")
	flags.StringSliceVar(&req.RemoveGrains, "remove-grain", nil, "take back the grains `NAMES`")
	flags.StringVar(&req.User, "user", "", "run the daemons as the account `NAME`, which is made if need be")
	flags.StringSliceVar(&req.Proxies, "proxy-id", nil, "run a proxy minion for each of `IDS`")
	flags.StringSliceVar(&req.RemoveProxies, "remove-proxy", nil, "retire the proxy minions `IDS`, and keep their keys")
	flags.StringVar(&req.Repo, "repo", "", "`URL` of a mirror of Salt's repository")
	flags.StringVar(&req.KeyFingerprint, "key-fingerprint", "", "fingerprint that the repository's key must have, in `HEX`")
	flags.StringVar(&req.From, "from", "", "install the onedir archive `FILE`, with no network")
	flags.StringVar(&req.SHA256, "sha256", "", "digest that the onedir archive must have, in `HEX`")
	flags.StringArrayVar(&req.Pip, "pip", nil, "add the Python library `PACKAGE` (may be repeated)")
	flags.StringVar(&req.IndexURL, "index-url", "", "`URL` of the package index for pip")
	flags.StringVar(&req.Python, "python", "", "`PATH` of the Python for a venv")
	flags.StringVar(&req.GitRef, "git", "", "build the branch, tag or commit `REF` in a venv")
	flags.StringVar(&req.GitURL, "git-url", "", "`URL` of the git repository (default Salt's own)")
	flags.BoolVar(&req.NoStart, "no-start", false, "enable the daemons, but do not start them")
	flags.Var((*seconds)(&req.Settle), "settle", settleUsage)
	flags.Var((*seconds)(&req.Wait), "wait", waitUsage)
	return flags
}

const (
	settleUsage = "least `TIME` that each daemon must stay up; 0 waits for no proof"
	waitUsage   = "`TIME` in which a minion that was signed in must sign in again, or the run is undone; 0 does not wait"
)

// seconds is a duration flag that also accepts a bare number of seconds.
type seconds time.Duration

func (s *seconds) String() string { return time.Duration(*s).String() }
func (s *seconds) Type() string   { return "duration" }

func (s *seconds) Set(value string) error {
	if strings.Trim(value, "0123456789.") == "" {
		value += "s"
	}
	d, err := time.ParseDuration(value)
	if err != nil {
		return errors.New("give a time such as 2s or 500ms, or 0")
	}
	*s = seconds(d)
	return nil
}

// fillFromEnvironment gives each flag that is not on the command line the value
// of its SALTUP_ variable.
func (a *app) fillFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "SALTUP_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		value := strings.TrimSpace(a.host.Getenv(name))
		if flag.Changed || value == "" {
			return
		}
		values := []string{value}
		switch flag.Value.Type() {
		case "stringArray":
			if values = splitRequirements(value); flag.Name != "pip" {
				values = splitAssignments(value)
			}
		case "bool":
			values[0] = cmp.Or(map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}[strings.ToLower(value)], value)
		}
		for _, value := range values {
			if bad := flag.Value.Set(value); bad != nil && err == nil {
				err = usagef("%s: %q is not a value for --%s", name, value, flag.Name)
			}
		}
	})
	return err
}

// splitRequirements splits a list of pip requirements at spaces and commas. It does not split at a comma inside one
// requirement, as in "a>=1,<2" and "a[b,c]".
func splitRequirements(list string) []string {
	var requirements []string
	for word := range strings.FieldsSeq(list) {
		for i, part := range strings.Split(word, ",") {
			last := len(requirements) - 1
			inBrackets := i > 0 && last >= 0 && strings.Count(requirements[last], "[") > strings.Count(requirements[last], "]")
			if i > 0 && last >= 0 && (inBrackets || strings.IndexAny(part, "<>=!~") == 0) {
				requirements[last] += "," + part
			} else if part != "" {
				requirements = append(requirements, part)
			}
		}
	}
	return requirements
}

// askForRoles asks the user which roles to install. It asks only on a terminal, before a first install, and when no
// flag has answered the question.
func (a *app) askForRoles(ctx context.Context, req *installers.Request, opts changeOptions) error {
	t, h := a.terminal(opts), host.New(req.Root)
	_, installed := salt.ReadRecord(h)
	if opts.detach || a.worker != nil {
		// A worker gets the command line alone, and would not know the answers.
		return nil
	}
	answered := len(req.Roles)+len(req.Proxies) > 0 || req.Master != "" || req.Masterless
	if installed || answered || opts.dryRun || !t.Interactive() || !t.CanAsk() {
		return nil
	}
	if req.Validate() != nil || a.mayChange(h, opts) != nil {
		return nil // The install says why.
	}
	roles, err := t.Ask(ctx, "Roles, separated by commas", salt.Minion, func(answer string) error {
		return installFlagNames().inError(installers.Request{Roles: []string{answer}, ID: req.ID}.Validate())
	})
	if req.Roles = []string{roles}; err == nil && strings.Contains(strings.ToLower(roles), salt.Proxy) && req.ID == "" {
		var ids string
		ids, err = t.Ask(ctx, "The proxies' ids, separated by commas", "", func(answer string) error {
			if answer == "" {
				return errors.New("give at least one id")
			}
			return installFlagNames().inError(installers.Request{Proxies: []string{answer}}.Validate())
		})
		req.Proxies = []string{ids}
	}
	if err != nil || (installers.Request{Roles: req.Roles, Master: "salt"}).Validate() != nil {
		return err
	}
	req.Master, err = t.Ask(ctx, "The master's name or address (empty leaves it as it is; - for none)", "", func(answer string) error {
		return installFlagNames().inError(installers.Request{Master: answer}.Validate())
	})
	if req.Master == "-" {
		req.Master, req.Masterless = "", true
	}
	return err
}

// chrootCommand returns the command that does, inside an image, what --root has refused to do. c may be nil.
func chrootCommand(req installers.Request, c *installers.Change) string {
	method := strings.ToLower(strings.TrimSpace(req.Method))
	switch {
	case c != nil:
		method = c.Method
	case req.Python != "" || req.GitRef != "":
		method = salt.Venv
	case method != salt.Package && method != salt.Venv:
		return text.Command("chroot", req.Root, "saltup", "install", "--pip", "PACKAGE")
	}
	return text.Command("chroot", req.Root, "saltup", "install", "--method", method)
}

// install serves both `install` and `bootstrap`.
func (a *app) install(ctx context.Context, req installers.Request, opts changeOptions) error {
	req.DryRun = opts.dryRun
	h := host.New(req.Root)
	makePlan := func() (c *installers.Change, err error) {
		if err = cmp.Or(req.Validate(), a.mayChange(h, opts)); err == nil {
			c, err = installers.Install(ctx, req)
		}
		if usage, ok := errors.AsType[*installers.UsageError](err); ok && usage.Field == "Root" {
			err = fmt.Errorf("%w: `%s`", err, chrootCommand(req, c))
		}
		return c, err
	}
	return a.change(ctx, h, opts, makePlan, func(c ui.Change) string {
		name := strings.TrimSpace("Salt " + c.Version)
		switch {
		case !c.Changed:
			return name + " is already as asked: nothing was changed."
		case req.ConfigOnly:
			return name + " is configured."
		}
		return name + " is installed (" + c.Method + ")."
	})
}
