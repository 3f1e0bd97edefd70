package service

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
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
	name := sha256.Sum256([]byte(key))
	digest := sha256.Sum256(request)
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

// Receipt is the event that logs the key of a command which is not a message,
// with its result, which may be nil.
func (k Key) Receipt(result json.RawMessage) session.Data {
	return session.NewReceipt(string(k), result)
}

// Find returns the receipt of the command, or nil if the session has not had it.
// It fails with ErrKeyReused if the key came with another request.
func (k Key) Find(state *session.State) (*session.Receipt, error) {
	if k == "" {
		return nil, nil
	}
	for _, receipt := range slices.Backward(state.Receipts) {
		switch logged := Key(receipt.Key); {
		case logged == k:
			return &receipt, nil
		case logged.name() == k.name():
			return nil, ErrKeyReused
		}
	}
	return nil, nil
}

// FindStored is Find for a session that is not open.
func (k Key) FindStored(ctx context.Context, store session.Store, id string) (*session.Receipt, error) {
	if k == "" {
		return nil, nil
	}
	state, err := session.Load(ctx, store, id)
	if err != nil {
		return nil, err
	}
	return k.Find(state)
}

// decodeResult decodes the result that was logged with a receipt.
func decodeResult(ctx context.Context, store session.Store, id string, receipt *session.Receipt, into any) error {
	for e, err := range store.Read(ctx, id, receipt.Seq-1) {
		if err != nil {
			return err
		}
		_, result := session.ReceiptOf(e.Data)
		return json.Unmarshal(result, into)
	}
	return fmt.Errorf("session %q has no event %d", id, receipt.Seq)
}
