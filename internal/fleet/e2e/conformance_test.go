//go:build fleet

package e2e

import (
	"testing"

	"github.com/hame/hame/dev/conformance"
	"github.com/hame/hame/internal/model/mockapi"
)

func TestTheFleetConforms(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T, api *mockapi.Server) *conformance.HTTP {
		r := newRig(t)
		r.model = api
		r.worker()
		client, _ := r.serve(conformance.Flags()...)
		return &conformance.HTTP{T: t, Client: client, Store: r.store}
	})
}
