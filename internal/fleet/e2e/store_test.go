//go:build fleet

package e2e

import (
	"errors"
	"fmt"
	"testing"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/fleet/pgstore"
	"github.com/hame/hame/session"
	"github.com/hame/hame/session/storetest"
)

func TestStoreConforms(t *testing.T) {
	storetest.Run(t, func(t *testing.T) session.Store {
		_, store := newDatabase(t)
		return store
	})
}

func TestADamagedRowIsNamedAndWhatComesBeforeCanBeForked(t *testing.T) {
	for damage, want := range map[string]string{
		`UPDATE hame_events SET event = convert_to(replace(convert_from(event, 'UTF8'), 'two', 'too'), 'UTF8')`: "checksum",
		`DELETE FROM hame_events WHERE seq = 2`: "found event 3",
	} {
		name, store := newDatabase(t)
		log := ok(session.Open(t.Context(), store, "a"))(t)
		err := log.Append(t.Context(), session.FromHarness, &session.Created{}, &session.Noticed{Text: "two"}, &session.Noticed{Text: "three"})
		testkit.Must(t, errors.Join(err, log.Close()))
		sql(t, name, damage)
		_, err = session.Load(t.Context(), store, "a")
		has(t, fmt.Sprint(err), "damaged at event 2")
		has(t, fmt.Sprint(err), want)
		testkit.Must(t, session.Fork(t.Context(), store, "a", 1, "b"))
		ok(session.Load(t.Context(), store, "b"))(t)
	}
}

func TestTablesOfALaterReleaseAreRefused(t *testing.T) {
	name, _ := newDatabase(t)
	sql(t, name, "INSERT INTO hame_migrations VALUES (999)")
	_, err := pgstore.Open(t.Context(), servers.Database(name))
	has(t, fmt.Sprint(err), "upgrade hame-fleet")
}
