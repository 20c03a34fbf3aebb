package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// manualCommand writes the man pages in roff directly. Cobra's generator would treat the help as Markdown, which
// mangles SALTUP_* and aligned columns.
func (a *app) manualCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "manual DIR",
		Short:   "Write a man page for each command into a directory",
		Example: "  saltup manual ~/.local/share/man/man1",
		Hidden:  true,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := os.MkdirAll(args[0], 0o755); err != nil {
				return err
			}
			for _, c := range documented(cmd.Root()) {
				if err := os.WriteFile(filepath.Join(args[0], pageName(c)+".1"), []byte(manPage(c)), 0o644); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func documented(root *cobra.Command) []*cobra.Command {
	commands := []*cobra.Command{root}
	for _, c := range root.Commands() {
		if c.IsAvailableCommand() {
			commands = append(commands, c)
		}
	}
	return commands
}

func pageName(c *cobra.Command) string { return strings.ReplaceAll(c.CommandPath(), " ", "-") }

// manPage returns a command's man page. The page has no date, so that builds of a release are identical.
func manPage(c *cobra.Command) string {
	var page strings.Builder
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&page, ".SH %s\n%s", title, body)
		}
	}
	fmt.Fprintf(&page, ".TH %s 1 \"\" saltup \"User Commands\"\n.ad l\n.nh\n", strings.ToUpper(pageName(c)))
	section("NAME", roff(pageName(c)+" - "+c.Short))
	synopsis := c.UseLine()
	var commands, related []string
	for _, sub := range c.Commands() {
		if sub.IsAvailableCommand() {
			synopsis = c.CommandPath() + " COMMAND [flags]"
			commands = append(commands, roffEntry(sub.Name(), sub.Short))
		}
	}
	section("SYNOPSIS", roff(synopsis))
	section("DESCRIPTION", roffParagraphs(c.Long))
	section("COMMANDS", strings.Join(commands, ""))
	section("OPTIONS", roffFlags(c))
	section("EXAMPLES", roffParagraphs(c.Example))
	for _, other := range documented(c.Root()) {
		if other != c {
			related = append(related, pageName(other)+"(1)")
		}
	}
	section("SEE ALSO", roff(strings.Join(related, ", ")))
	return page.String()
}

func roffFlags(c *cobra.Command) string {
	c.InitDefaultHelpFlag()
	c.InitDefaultVersionFlag()
	var entries strings.Builder
	c.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + value)
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		switch flag.DefValue {
		case "", "false", "[]", "0", "0s":
		default:
			usage += " (default " + flag.DefValue + ")"
		}
		entries.WriteString(roffEntry(name, usage))
	})
	return entries.String()
}

func roffEntry(name, meaning string) string { return ".TP\n.B\n" + roff(name) + roff(meaning) }

// roffParagraphs converts text to roff. Prose is reflowed, but a paragraph with indented lines keeps its line breaks.
func roffParagraphs(s string) string {
	var paragraphs []string
	for paragraph := range strings.SplitSeq(s, "\n\n") {
		switch paragraph = strings.Trim(paragraph, "\n"); {
		case strings.Contains("\n"+paragraph, "\n ") || strings.Contains(paragraph, "\t"):
			paragraphs = append(paragraphs, ".nf\n"+roff(paragraph)+".fi\n")
		case paragraph != "":
			paragraphs = append(paragraphs, roff(paragraph))
		}
	}
	return strings.Join(paragraphs, ".PP\n")
}

// roff escapes text so that roff takes no line for a directive, and so that a command can be pasted from the page.
func roff(s string) string {
	s = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "\n.", "\n\\&.").Replace("\n" + s)
	return s[1:] + "\n"
}
