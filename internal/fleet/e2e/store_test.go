//go:build fleet

package e2e

import (
	"fmt"
	"testing"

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

func TestTablesOfALaterReleaseAreRefused(t *testing.T) {
	name, _ := newDatabase(t)
	sql(t, name, "INSERT INTO hame_migrations VALUES (999)")
	_, err := pgstore.Open(t.Context(), servers.Database(name))
	has(t, fmt.Sprint(err), "upgrade hame-fleet")
}
