// Package otlp sends spans to a collector over OTLP/HTTP. The OpenTelemetry SDK
// would do that too, at 7 MiB of memory and 1.3 ms for every start of hame.
package otlp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace/noop"
)

// Spans wait for at most batchWait, in a queue of maxQueue. A collector that is
// slow or gone costs spans, and never holds up a run, nor its end past closeWait.
const (
	batchWait = 2 * time.Second
	maxBatch  = 256
	maxQueue  = 8192
	sendWait  = 10 * time.Second
	closeWait = 3 * time.Second
)

// Exporter is a trace.TracerProvider that sends its spans away.
type Exporter struct {
	noop.TracerProvider
	url      string
	headers  map[string]string
	json     bool
	resource []attribute.KeyValue
	warn     func(string)

	queue   chan message
	closing chan struct{}
	done    chan struct{}
	abort   context.CancelFunc
}

// FromEnv returns the exporter that OpenTelemetry's usual variables describe, or
// nil if they name no endpoint. notice hears of the first failure.
func FromEnv(getenv func(string) string, notice func(string)) (*Exporter, error) {
	setting := func(name string) string {
		return cmp.Or(getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	endpoint := setting("ENDPOINT")
	if endpoint == "" || strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true") || getenv("OTEL_TRACES_EXPORTER") == "none" {
		return nil, nil
	}
	if u, err := url.Parse(endpoint); err != nil || (u.Scheme != "http" && u.Scheme != "https") || setting("PROTOCOL") == "grpc" {
		return nil, fmt.Errorf("traces are off: hame speaks OTLP over HTTP only, so name an endpoint like http://localhost:4318, and not the grpc protocol")
	}
	if getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		endpoint = strings.TrimRight(endpoint, "/") + "/v1/traces"
	}
	var once sync.Once
	e := &Exporter{
		url: endpoint, headers: pairs(setting("HEADERS")), json: setting("PROTOCOL") == "http/json",
		warn:  func(why string) { once.Do(func() { notice("some traces were not sent: " + why) }) },
		queue: make(chan message, maxQueue), closing: make(chan struct{}), done: make(chan struct{}),
	}
	resource := pairs(getenv("OTEL_RESOURCE_ATTRIBUTES"))
	resource["service.name"] = cmp.Or(getenv("OTEL_SERVICE_NAME"), resource["service.name"], "hame")
	for key, value := range resource {
		e.resource = append(e.resource, attribute.String(key, value))
	}
	ctx, abort := context.WithCancel(context.Background())
	e.abort = abort
	go e.work(ctx)
	return e, nil
}

// pairs reads "a=1,b=2", with values escaped as in a URL.
func pairs(list string) map[string]string {
	all := map[string]string{}
	for pair := range strings.SplitSeq(list, ",") {
		key, value, ok := strings.Cut(pair, "=")
		if value, err := url.PathUnescape(strings.TrimSpace(value)); ok && err == nil {
			all[strings.TrimSpace(key)] = value
		}
	}
	return all
}

func (e *Exporter) add(span message) {
	select {
	case e.queue <- span:
	default:
		e.warn("the collector is too slow")
	}
}

func (e *Exporter) work(ctx context.Context) {
	defer close(e.done)
	for {
		var batch []message
		select {
		case span := <-e.queue:
			batch = append(batch, span)
		case <-e.closing:
			if len(e.queue) == 0 {
				return
			}
		}
		if len(e.queue) < maxBatch {
			select {
			case <-time.After(batchWait):
			case <-e.closing:
			}
		}
		for len(batch) < maxBatch && len(e.queue) > 0 {
			batch = append(batch, <-e.queue)
		}
		if err := e.send(ctx, batch); err != nil {
			e.warn(err.Error())
		}
	}
}

func (e *Exporter) send(ctx context.Context, spans []message) error {
	scope := message{{1, "scope", message{{1, "name", "github.com/hame/hame/otelhame"}}}, {2, "spans", spans}}
	resource := message{{1, "resource", message{{1, "attributes", keyValues(e.resource)}}}, {2, "scopeSpans", []message{scope}}}
	export := message{{1, "resourceSpans", []message{resource}}}
	body := export.proto(nil)
	kind := "application/x-protobuf"
	if e.json {
		body, _ = json.Marshal(export.plain()) // plain values always encode
		kind = "application/json"
	}
	ctx, cancel := context.WithTimeout(ctx, sendWait)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	for name, value := range e.headers {
		req.Header.Set(name, value)
	}
	req.Header.Set("Content-Type", kind)
	response, err := http.DefaultTransport.RoundTrip(req) // no redirect, so the headers go nowhere else
	if err != nil {
		return err
	}
	response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the collector answered %s", response.Status)
	}
	return nil
}

// Close sends what is left. It is called once.
func (e *Exporter) Close() {
	close(e.closing)
	defer time.AfterFunc(closeWait, e.abort).Stop()
	<-e.done
	e.abort()
}
