package session

import "encoding/json"

// Receipt records that a command with an idempotency key has been carried out.
type Receipt struct {
	Key string
	// Seq is that of the event that holds the key, and Run that of the latest
	// run at the time.
	Seq, Run int64
}

// A message holds its own key. Any other command logs a value of this name.
const receiptName = "service/receipt"

type storedReceipt struct {
	Key    string          `json:"key"`
	Result json.RawMessage `json:"result,omitempty"`
}

// NewReceipt returns the event that logs the key of a command, with its result,
// which may be nil.
func NewReceipt(key string, result json.RawMessage) Data {
	value, _ := json.Marshal(storedReceipt{key, result}) // text, and JSON that was checked when made
	return &Stored{Name: receiptName, Value: value, Lasting: true}
}

// ReceiptOf returns the key and the result that an event holds, if any.
func ReceiptOf(data Data) (key string, result json.RawMessage) {
	switch d := data.(type) {
	case *Queued:
		return d.Key, nil
	case *Stored:
		var stored storedReceipt
		if d.Name == receiptName && json.Unmarshal(d.Value, &stored) == nil {
			return stored.Key, stored.Result
		}
	}
	return "", nil
}

func (s *State) noteReceipt(e Event) {
	if key, _ := ReceiptOf(e.Data); key != "" {
		s.Receipts = append(s.Receipts, Receipt{Key: key, Seq: e.Seq, Run: s.Run.Seq})
	}
}
