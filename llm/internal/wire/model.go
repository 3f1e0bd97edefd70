// Package wire is what the four wires share: sending a body, reading a stream
// of events, sorting errors, and making history legal for any provider.
package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/hame/hame/llm"
)

// Codec is the part of a wire that differs from the others.
type Codec interface {
	// Encode appends the body. It is a pure function of req and the model's Info.
	Encode(body *bytes.Buffer, req *llm.Request)
	// Decoder returns a reader of one response, which writes into draft.
	Decoder(draft *Draft) Decoder
}

// Decoder reads the events of one response.
type Decoder interface {
	// Event takes the data of one event, and reports whether it was the last.
	Event(data []byte) (last bool, err error)
}

// Model sends a Codec's bodies over HTTP.
type Model struct {
	Codec
	Facts    llm.Info
	Endpoint llm.Endpoint
	// URL takes requests, and ListURL lists the models.
	URL, ListURL string
	// Header holds the wire's own headers, the key among them.
	Header map[string]string
	// AffinityHeader takes the cache key, to reach the machine that holds the cache.
	AffinityHeader string
}

const (
	maxContinuations = 16
	drainTime        = 2 * time.Second
)

// Info implements llm.Model.
func (m *Model) Info() llm.Info { return m.Facts }

// Encode implements llm.Encoder.
func (m *Model) Encode(w io.Writer, req *llm.Request) error {
	body := newBody()
	defer body.release()
	m.Codec.Encode(&body.Buffer, req)
	_, err := w.Write(body.Bytes())
	return err
}

// Stream implements llm.Model.
func (m *Model) Stream(ctx context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		draft := &Draft{yield: yield, watched: getsStuck(m.Facts)}
		err := m.exchange(ctx, req, draft)
		for n := 0; err == nil && draft.Resume != nil && n < maxContinuations; n++ {
			err = m.exchange(ctx, req, draft)
		}
		switch {
		case draft.abandoned:
		case errors.Is(err, errStuck):
			draft.Stop = llm.StopLength
			draft.StopRaw = "repetition"
			yield(llm.Chunk{Reply: draft.reply(m.Facts, req.Tools)}, nil)
		case err != nil && ctx.Err() != nil:
			yield(llm.Chunk{}, context.Cause(ctx))
		case err != nil:
			yield(llm.Chunk{}, m.explain(err, draft.secrets))
		default:
			yield(llm.Chunk{Reply: draft.reply(m.Facts, req.Tools)}, nil)
		}
	}
}

// exchange sends one request and reads its response into draft.
func (m *Model) exchange(ctx context.Context, req *llm.Request, draft *Draft) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	body := newBody()
	defer body.release()
	m.Codec.Encode(&body.Buffer, req)
	if draft.Resume != nil {
		body.Truncate(body.Len() - 1)
		fmt.Fprintf(body, ",%s}", draft.Resume)
		draft.nextRequest()
	}
	// The request outlives ctx for a moment, so that its connection can be reused.
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	response, err := m.post(sending, req, body, draft)
	if err == nil {
		err = m.read(response, draft)
	}
	if err != nil {
		cancel()
		if response != nil {
			response.Body.Close()
		}
		return err
	}
	go func() {
		defer cancel()
		defer time.AfterFunc(drainTime, cancel).Stop()
		_, _ = io.CopyN(io.Discard, response.Body, 1<<16) // A failure only costs the connection.
		response.Body.Close()
	}()
	return nil
}

// post sends the body, and once more if a refused secret can be renewed.
func (m *Model) post(ctx context.Context, req *llm.Request, body *body, draft *Draft) (*http.Response, error) {
	request, secret, err := m.request(ctx, http.MethodPost, m.URL, req, body, "")
	if err != nil {
		return nil, err
	}
	draft.secrets = append(draft.secrets, secret)
	response, err := m.send(request, body)
	if err != nil || secret == "" || !expired(response) {
		return response, err
	}
	request, renewed, err := m.request(ctx, http.MethodPost, m.URL, req, body, secret)
	if err != nil || renewed == secret {
		return response, err
	}
	response.Body.Close()
	draft.secrets = append(draft.secrets, renewed)
	return m.send(request, body)
}

// expired reports whether new credentials may help. AWS answers 403 to expired ones.
func expired(response *http.Response) bool {
	return response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden
}

// request returns a request that lacks only its body, and the secret that authorises it.
func (m *Model) request(ctx context.Context, method, url string, req *llm.Request, body *body, refused string) (_ *http.Request, secret string, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil || request.URL.Host == "" || !strings.HasPrefix(request.URL.Scheme, "http") {
		return nil, "", &llm.Error{Class: llm.Final, Message: "the base URL must look like https://host/path"}
	}
	request.ContentLength = int64(body.Len())
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}, "User-Agent": {"hame"}}
	if m.AffinityHeader != "" && req.CacheKey != "" {
		request.Header.Set(m.AffinityHeader, Digest(req.CacheKey, 32))
	}
	for _, headers := range []map[string]string{m.Header, m.Endpoint.Headers} {
		for name, value := range headers {
			request.Header.Del(name)
			if value != "" {
				request.Header.Set(name, value)
			}
		}
	}
	if m.Endpoint.Authorize != nil {
		secret, err = m.Endpoint.Authorize(request, body.Bytes(), refused)
	}
	return request, secret, err
}

func (m *Model) send(request *http.Request, body *body) (*http.Response, error) {
	request.Body = body.open()
	request.GetBody = func() (io.ReadCloser, error) { return body.open(), nil }
	response, err := Client(m.Endpoint.Transport).Do(request)
	if err != nil {
		return nil, unreachable(request.URL, err)
	}
	return response, nil
}

var errAbandoned = errors.New("the caller stopped reading")

func (m *Model) read(response *http.Response, draft *Draft) error {
	if response.StatusCode/100 != 2 {
		return refused(response)
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		return &llm.Error{Class: llm.Final, Message: "the server sent a web page, not a model's reply; check the base URL"}
	}
	decoder := m.Decoder(draft)
	for data, err := range events(response.Body) {
		if err != nil {
			if draft.Complete {
				return nil
			}
			return err
		}
		last := false
		sent := draft.sent
		if data != nil {
			last, err = decoder.Event(data)
			if err != nil {
				return err
			}
		}
		if last {
			return nil
		}
		if draft.sent == sent {
			draft.emit(llm.Chunk{})
		}
		if draft.abandoned {
			return errAbandoned
		}
		if draft.stuck {
			return errStuck
		}
	}
	if !draft.Complete {
		return &llm.Error{Class: llm.Retry, Message: "the stream ended before the reply did"}
	}
	return nil
}

// Version returns the encoding to use: the first one where a logged Info names it, so
// that its requests can be rebuilt, and else the current one.
func Version(info llm.Info, first, current string) string {
	if info.Encoder == first {
		return first
	}
	return current
}

// Bearer is the value of an Authorization header, or empty without a key.
func Bearer(key string) string {
	if key == "" {
		return ""
	}
	return "Bearer " + key
}

// Join adds path to a base URL, unless it is there already, keeping any query.
func Join(base, path string) string {
	base, query, hasQuery := strings.Cut(base, "?")
	base = strings.TrimSuffix(strings.TrimRight(base, "/"), path) + path
	if hasQuery {
		return base + "?" + query
	}
	return base
}
