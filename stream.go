package hame

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

// maxWait is the longest wait for a retry. A provider that asks for more is
// not coming back soon, and the run can be resumed when it has.
const maxWait = 5 * time.Minute

func (s *Session) retries() int { return max(cmp.Or(s.agent.Retries, 5), 0) }

// retry repeats a request that failed for a passing reason, logging each wait.
func (s *Session) retry(ctx context.Context, retries int, try func() (*llm.Reply, error)) (*llm.Reply, error) {
	backoff := cmp.Or(s.agent.Backoff, 500*time.Millisecond)
	for attempt := 1; ; attempt++ {
		reply, err := try()
		failure, ok := errors.AsType[*llm.Error](err)
		if !ok || failure.Class != llm.Retry || ctx.Err() != nil {
			return reply, err
		}
		if attempt > retries {
			return nil, fmt.Errorf("gave up after %d tries: %w", attempt, err)
		}
		if failure.RetryAfter > maxWait {
			return nil, fmt.Errorf("the provider asks for a wait of %v; resume the session then: %w", failure.RetryAfter, err)
		}
		wait := cmp.Or(failure.RetryAfter, backoff+rand.N(backoff/4+1))
		backoff = nextBackoff(backoff, failure)
		retried := &session.Retried{Attempt: attempt, Of: retries, Wait: wait, Error: err.Error()}
		if err := s.log.Append(ctx, session.FromHarness, retried); err != nil {
			return nil, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// nextBackoff grows faster under a rate limit, so that five retries outlast its minute.
func nextBackoff(last time.Duration, failure *llm.Error) time.Duration {
	if failure.RateLimited {
		return min(3*last, time.Minute)
	}
	return min(2*last, time.Minute)
}

// stream makes one attempt, and gives up on a provider that falls silent.
func (s *Session) stream(ctx context.Context, model llm.Model, req *llm.Request, show func(Delta)) (*llm.Reply, error) {
	for _, m := range s.layers {
		if m.BeforeRequest == nil {
			continue
		}
		if err := m.BeforeRequest(ctx, model.Info()); err != nil {
			return nil, err
		}
	}
	idle := cmp.Or(s.agent.IdleTimeout, 5*time.Minute)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(idle, func() {
		cancel(&llm.Error{Class: llm.Retry, Message: fmt.Sprintf("the model sent nothing for %v (the idle timeout)", idle)})
	})
	defer timer.Stop()
	for chunk, err := range model.Stream(ctx, req) {
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		timer.Reset(idle)
		delta := Delta{Text: chunk.Text, Reasoning: chunk.Reasoning, Calling: chunk.Calling, Written: chunk.Written}
		if show != nil && delta != (Delta{}) {
			show(delta)
		}
		if chunk.Reply != nil {
			reply := *chunk.Reply
			reply.Message = cmp.Or(reply.Message, &llm.Message{}).Clone()
			reply.Message.Model = cmp.Or(reply.Message.Model, model.Info().Name())
			estimateUncounted(&reply, model.Info(), req)
			return &reply, nil
		}
	}
	return nil, &llm.Error{Class: llm.Retry, Message: "the stream ended before the reply did"}
}

// digest returns the hash and size of a request's body, if the model shows it.
func digest(model llm.Model, req *llm.Request) (hash string, size int, err error) {
	encoder, ok := model.(llm.Encoder)
	if !ok {
		return "", 0, nil
	}
	sum := sha256.New()
	counted := &countingWriter{Writer: sum}
	out := bufio.NewWriter(counted)
	if err := errors.Join(encoder.Encode(out, req), out.Flush()); err != nil {
		return "", 0, fmt.Errorf("encoding the request: %w", err)
	}
	return hex.EncodeToString(sum.Sum(nil)), counted.n, nil
}

type countingWriter struct {
	io.Writer
	n int
}

func (c *countingWriter) Write(p []byte) (int, error) {
	c.n += len(p)
	return c.Writer.Write(p)
}
