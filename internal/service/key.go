package service

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hame/hame/session"
)

// Key makes a command safe to repeat. It is logged in the session, so it holds
// across restarts and replicas. The empty Key is none.
type Key string

// NewKey joins a client's key to the request that it was given for.
func NewKey(key string, request []byte) Key {
	if key == "" {
		return ""
	}
	name, digest := sha256.Sum256([]byte(key)), sha256.Sum256(request)
	return Key(fmt.Sprintf("%x:%x", name[:10], digest[:10]))
}

func (k Key) name() string {
	name, _, _ := strings.Cut(string(k), ":")
	return name
}

// SessionID names the session that a command makes: as asked, else so that a
// repeat of the command finds it.
func (k Key) SessionID(asked string) (string, error) {
	switch {
	case asked != "":
		if err := session.CheckID(asked); err != nil {
			return "", fmt.Errorf("%w: %w", ErrInvalid, err)
		}
		return asked, nil
	case k != "":
		return "k-" + k.name(), nil
	}
	return session.NewID(), nil
}

const receiptName = "service/receipt"

type receipt struct {
	Key    Key             `json:"key"`
	Result json.RawMessage `json:"result,omitempty"`
}

// Receipt is the event that logs the key of a command which is not a message,
// with its result, which may be nil.
func (k Key) Receipt(result json.RawMessage) session.Data {
	value, _ := json.Marshal(receipt{k, result}) // text, and JSON of our own
	return &session.Stored{Name: receiptName, Value: value, Lasting: true}
}

// Seen reports whether a session has had the command, and gives its result. It
// fails with ErrKeyReused if the key came with another.
func (k Key) Seen(ctx context.Context, store session.Store, id string) (seen bool, result json.RawMessage, err error) {
	if k == "" {
		return false, nil, nil
	}
	var found receipt
	for e, err := range store.Read(ctx, id, 0) {
		if err != nil {
			return false, nil, err
		}
		var r receipt
		switch d := e.Data.(type) {
		case *session.Forked:
			found = receipt{}
		case *session.Queued:
			r.Key = Key(d.Key)
		case *session.Stored:
			if d.Name == receiptName {
				_ = json.Unmarshal(d.Value, &r) // one that is unreadable matches no key
			}
		}
		if r.Key.name() == k.name() {
			found = r
		}
	}
	if found.Key != "" && found.Key != k {
		return false, nil, ErrKeyReused
	}
	return found.Key == k, found.Result, nil
}
