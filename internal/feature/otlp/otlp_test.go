package otlp_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/feature/otlp"
)

func TestSpansReachTheCollectorByClose(t *testing.T) {
	received := make(chan string, 1)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- fmt.Sprint(r.URL.Path, " ", r.Header.Get("Team"), " ", string(body))
	}))
	defer collector.Close()
	env := map[string]string{"ENDPOINT": collector.URL + "/", "PROTOCOL": "http/json", "HEADERS": "team=a%20b"}
	getenv := func(name string) string { return env[strings.TrimPrefix(name, "OTEL_EXPORTER_OTLP_")] }
	exporter, err := otlp.FromEnv(getenv, func(notice string) { t.Error(notice) })
	testkit.Must(t, err)
	_, span := exporter.Tracer("test").Start(t.Context(), "the work")
	span.End()
	exporter.Close()
	testkit.Equal(t, len(received), 1)
	testkit.InOrder(t, <-received, "/v1/traces a b", `"the work"`)

	env["PROTOCOL"] = "grpc"
	_, err = otlp.FromEnv(getenv, nil)
	testkit.InOrder(t, fmt.Sprint(err), "over HTTP only")
}
