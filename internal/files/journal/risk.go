package journal

import (
	"errors"
	"fmt"
)

// Risk is the error that says that a change could not be taken back.
type Risk struct {
	Path, Cause string
	// OneFile is set if the cause is the file's size, and so spares other files.
	OneFile bool
	// StoreFull is set if pruning could help.
	StoreFull bool
}

func newRisk(path string, cause error) *Risk {
	_, oneFile := errors.AsType[tooLarge](cause)
	return &Risk{Path: path, Cause: cause.Error(), OneFile: oneFile, StoreFull: errors.Is(cause, errStoreFull)}
}

func (r *Risk) Error() string {
	return fmt.Sprintf("hame cannot keep a copy of %s: %s", r.Path, r.Cause)
}

// Verdict says what to do about a Risk.
type Verdict int

// The verdicts.
const (
	Refuse Verdict = iota
	Retry          // Room has been made.
	Accept         // The change may go ahead with no way back.
)

// Insist calls save until it succeeds, or until resolve refuses a risk.
func (r *Recorder) Insist(save func() error, resolve func(*Risk) Verdict) error {
	for {
		err := save()
		risk, ok := errors.AsType[*Risk](err)
		if !ok {
			return err
		}
		switch resolve(risk) {
		case Refuse:
			return err
		case Accept:
			r.accept(risk)
		}
	}
}

// accept covers a large file in any span, and other causes for the rest of this one.
func (r *Recorder) accept(risk *Risk) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if risk.OneFile {
		r.lossAccepted[risk.Path] = true
	} else {
		r.waived = true
	}
}
