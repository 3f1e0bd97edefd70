package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/hame/hame/internal/files/logline"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

func (a *app) repairCommand() *cobra.Command {
	return a.sessionCommand(&cobra.Command{
		Use:   "repair SESSION",
		Short: "Make a damaged session readable again, and keep the damaged file",
		Long: "Make a damaged session readable again. A line that changed is taken as it stands, lines are put in order, " +
			"and a lost event gets a stand-in. The damaged file stays in the session's folder.",
	}, func(ctx context.Context, store session.Store, id string, _ []string) error {
		report, err := store.(*session.Files).Repair(ctx, id) // only hame itself has this command
		if err != nil {
			return err
		}
		return a.print(map[string]any{"session": id, "repaired": append([]string{}, report...)}, func(w io.Writer) {
			if report == nil {
				fmt.Fprintln(w, "The log is sound.")
			}
			for _, line := range report {
				fmt.Fprintln(w, text.Safe(line))
			}
		})
	})
}

type sessionFunc = func(ctx context.Context, store session.Store, id string, rest []string) error

// upToDamage lets a command that only reads do its work on the sound start of a damaged
// log, and then fail with the damage.
func upToDamage(run sessionFunc) sessionFunc {
	return func(ctx context.Context, store session.Store, id string, rest []string) error {
		sound := &soundStart{Store: store}
		err := run(ctx, sound, id, rest)
		if damage := sound.damage.Load(); damage != nil {
			return *damage
		}
		return err
	}
}

// soundStart is a store whose logs end where they are damaged.
type soundStart struct {
	session.Store
	damage atomic.Pointer[error]
}

func (s *soundStart) Unwrap() session.Store { return s.Store }

func (s *soundStart) Read(ctx context.Context, id string, after int64) iter.Seq2[session.Event, error] {
	return func(yield func(session.Event, error) bool) {
		began := after > 0 // No reader expects a log with no event.
		for e, err := range s.Store.Read(ctx, id, after) {
			if began && errors.Is(err, logline.ErrDamaged) {
				s.damage.Store(&err)
				return
			}
			if !yield(e, err) {
				return
			}
			began = true
		}
	}
}
