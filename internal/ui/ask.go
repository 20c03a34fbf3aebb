package ui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/saltup/saltup/internal/text"
)

// ErrNoTerminal is returned by a question that nobody is there to answer.
var ErrNoTerminal = errors.New("there is no terminal to ask on: add --yes to go ahead, or --dry-run to see the plan")

// errNoAnswer is returned when input ends in place of an answer, as on Ctrl-D.
var errNoAnswer = errors.New("no answer was given, so nothing was changed")

// Confirm asks a question whose answer is no unless the user says yes.
func (t Terminal) Confirm(ctx context.Context, question string) (bool, error) {
	yes := false
	_, err := t.ask(ctx, question+" [y/N]", "n", func(answer string) error {
		switch strings.ToLower(answer) {
		case "y", "yes":
			yes = true
		case "n", "no":
		default:
			return errors.New("answer y or n")
		}
		return nil
	})
	return yes, err
}

// Ask asks for one line, such as a role or a master, until check accepts it. An
// empty line stands for fallback.
func (t Terminal) Ask(ctx context.Context, question, fallback string, check func(answer string) error) (string, error) {
	if fallback != "" {
		question += " [" + fallback + "]"
	}
	return t.ask(ctx, question+":", fallback, check)
}

func (t Terminal) ask(ctx context.Context, prompt, fallback string, check func(string) error) (string, error) {
	keys, release := t.keyboard()
	defer release()
	if keys == nil {
		return "", ErrNoTerminal
	}
	if !isTerminal(t.out) {
		t = t.Aside()
	}
	theme := t.Theme()
	for {
		fmt.Fprintf(t.out, "%s %s ", theme.Paint(Accent, "?"), theme.Paint(Strong, text.Safe(prompt)))
		answer, err := readLine(ctx, keys)
		if err != nil {
			fmt.Fprintln(t.out)
			return "", err
		}
		if answer = strings.TrimSpace(answer); answer == "" {
			answer = fallback
		}
		if err = check(answer); err == nil {
			return answer, nil
		}
		fmt.Fprintln(t.out, theme.Mark(Bad), text.Safe(err.Error()))
	}
}

// readLine reads no further than the end of the line, and leaves no reader behind
// when ctx ends, so that the next question or screen loses no key.
func readLine(ctx context.Context, keys *os.File) (string, error) {
	const patience = 100 * time.Millisecond
	var line []byte
	for ctx.Err() == nil {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(keys.Fd()), Events: unix.POLLIN}}, int(patience.Milliseconds()))
		if errors.Is(err, unix.EINTR) || err == nil && ready == 0 {
			continue
		}
		var key [1]byte
		if _, err := io.ReadFull(keys, key[:]); err != nil {
			return "", errNoAnswer
		}
		if key[0] == '\n' || key[0] == '\r' {
			return string(line), nil
		}
		line = append(line, key[0])
	}
	return "", ctx.Err()
}
