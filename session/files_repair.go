package session

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/hame/hame/internal/files/atomicfile"
	"github.com/hame/hame/internal/files/logline"
	"github.com/hame/hame/llm"
)

// Repair makes a damaged session readable again, and says what it did. A line that
// changed but can be read is taken as it stands, lines are put in order, and a lost
// event gets a stand-in. Each file that it rewrites is first kept under another name.
func (f *Files) Repair(_ context.Context, id string) (report []string, err error) {
	if _, err := f.head(id); err != nil {
		return nil, err
	}
	lock, err := f.lockLog(id)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	var all salvage
	parts := f.segments(id)
	for _, part := range parts {
		if err := all.read(f, id, part); err != nil {
			return nil, err
		}
	}
	for _, part := range parts {
		if f.sound(id, part) {
			continue
		}
		lines, notes, err := all.mend(part)
		if err != nil {
			return report, err
		}
		kept, err := f.replace(id, part.name, lines)
		if err != nil {
			return report, err
		}
		report = append(report, notes...)
		report = append(report, fmt.Sprintf("%s is written anew; the damaged file is now %s", part.name, kept))
	}
	return report, nil
}

func (f *Files) sound(id string, part segment) bool {
	for _, err := range f.readSegment(id, part, part.first) {
		if err != nil {
			return false
		}
	}
	return true
}

// replace leaves the old file's bytes alone, since forks may share them.
func (f *Files) replace(id, name string, lines []byte) (kept string, err error) {
	kept = f.path(id, name+".damaged-"+NewID())
	if err := link(f.path(id, name), kept); err != nil {
		return "", err
	}
	for _, cache := range []string{foldFile, summaryFile} {
		if err := os.Remove(f.path(id, cache)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return kept, atomicfile.Write(f.path(id, name), lines, 0o600)
}

// salvage is what can be read of a log, each event at the index Seq-1.
type salvage []salvaged

type salvaged struct {
	record
	data    Data // nil if the event is lost
	changed bool
}

// maxGap is how many events in a row may be lost. A longer jump is a damaged number.
const maxGap = 10_000

func (s *salvage) read(f *Files, id string, part segment) error {
	file, err := os.Open(f.path(id, part.name))
	if err != nil {
		return err
	}
	defer file.Close()
	last, err := lastRecord(file)
	if err != nil {
		return err
	}
	lines := bufio.NewReader(io.NewSectionReader(file, 0, last.end))
	for seq := part.first; ; seq++ {
		line, err := readLine(lines)
		if err == io.EOF {
			break
		}
		if err != nil {
			return fmt.Errorf("%s: %w; cut that line out, and repair it again", file.Name(), err)
		}
		r, e, _ := f.parse(id, line) // a line that cannot be read has no data
		placed := logline.Check(line) == nil && r.Seq >= part.first && r.Seq <= seq+maxGap
		if placed {
			seq = r.Seq
		}
		if seq <= part.last {
			s.put(seq, salvaged{record: r, data: e.Data, changed: !placed})
		}
	}
	if part.name != logFile {
		s.put(part.last, salvaged{})
	}
	return nil
}

// put prefers a sound line to a changed one, and that to a lost one.
func (s *salvage) put(seq int64, found salvaged) {
	for int64(len(*s)) < seq {
		*s = append(*s, salvaged{})
	}
	held := &(*s)[seq-1]
	if held.data == nil || held.changed && !found.changed && found.data != nil {
		*held = found
	}
}

func (s salvage) mend(part segment) (lines []byte, notes []string, err error) {
	for seq := part.first; seq <= min(part.last, int64(len(s))); seq++ {
		found := &s[seq-1]
		if rewound, ok := found.data.(*Rewound); ok && (rewound.To < 1 || rewound.To >= seq) {
			found.data = nil
		}
		switch {
		case found.data == nil:
			notes = append(notes, fmt.Sprintf("event %d is lost, and has a stand-in", seq))
			found.data = s.standIn(seq)
			found.record, err = Event{Time: s[max(seq-2, 0)].Time, Origin: FromHarness, Data: found.data}.record()
		case found.changed:
			notes = append(notes, fmt.Sprintf("event %d (%s) has changed, and is taken as it stands", seq, found.Type))
		}
		found.Seq = seq
		found.FirstSum = false
		if err == nil {
			lines, err = appendLine(lines, found.record)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return lines, notes, nil
}

// standIn ends a call that the log leaves open, since the lost event may have said that
// it ran, and a provider refuses a call with no result.
func (s salvage) standIn(seq int64) Data {
	var open []string
	for i, found := range s {
		before := int64(i) < seq
		switch d := found.data.(type) {
		case *Replied:
			if before {
				open = nil
				for _, call := range d.Message.Calls() {
					open = append(open, call.ID)
				}
			}
		case *Proposed:
			if before {
				open = append(open, d.ID)
			}
		case *CallEnded:
			open = slices.DeleteFunc(open, func(id string) bool { return id == d.Call })
		}
	}
	if len(open) == 0 {
		return &Noticed{Text: fmt.Sprintf("Event %d was lost to damage in the log.", seq)}
	}
	const lost = "The record of this call was lost to damage in the log, so its outcome is unknown. Check before you repeat it."
	return &CallEnded{Call: open[0], Outcome: CallUnknown, Parts: []llm.Part{llm.Text(lost)}}
}
