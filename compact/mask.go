package compact

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hame/hame"
	"github.com/hame/hame/internal/model/share"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

const (
	// stubTokens is about the size of what stands for a masked result.
	stubTokens = 24
	// minMaskSaving is the least saving, in tokens, for which a window with room is masked.
	minMaskSaving = 20_000
	maxSpill      = 64 << 20
)

// masks lists the old results that masking would shrink, and the tokens saved. The
// model's own calls stay as they are, or it would copy the mark into the code it writes.
func (j *job) masks(p plan) (items []session.Item, saved int) {
	if j.NoMask {
		return nil, 0
	}
	for _, item := range slices.Concat(p.companions, p.old) {
		if item.Source == session.SourceResult && item.Fate != session.Masked && item.Tokens > 2*stubTokens {
			items = append(items, item)
			saved += item.Tokens - stubTokens
		}
	}
	return items, saved
}

func (j *job) mask(items []session.Item, rule string) error {
	change := &session.Compacted{Rule: rule}
	var saved string
	for _, item := range items {
		stub := "[Masked; call again to see it]"
		if slices.ContainsFunc(item.Message.Parts, func(p llm.Part) bool { return p.Kind != llm.KindText }) {
			stub = "[Masked, with its file; call again to see it]"
		} else if path := j.saveWhole(j.run, item.Message.Text()); path != "" {
			stub = "[Masked; see " + path + "]"
			saved = path
		}
		change.Replace = append(change.Replace, session.Replacement{Seq: item.Seq, Fate: session.Masked, Parts: []llm.Part{llm.Text(stub)}})
	}
	if saved != "" {
		if err := j.run.Set(savedKey, saved); err != nil {
			return err
		}
	}
	return j.edit(change)
}

// savedKey names the value that holds the file of the latest masked result.
const savedKey = "saved"

// noteLostFiles tells the model when the pointers have stopped leading anywhere. The
// temporary folder goes with the process, and the conversation does not.
func (config Config) noteLostFiles(_ context.Context, r *hame.Run) (session.Jump, error) {
	var path string
	if config.Host == nil || !r.Get(savedKey, &path) {
		return session.Continue, nil
	}
	if dir, err := config.Host(r).OpenDir(filepath.Dir(path), false); err == nil {
		defer dir.Close()
		if _, err := dir.Lstat(filepath.Base(path)); err == nil {
			return session.Continue, nil
		}
	}
	var err error
	if slices.ContainsFunc(r.State().Items, func(item session.Item) bool { return item.Fate == session.Masked }) {
		err = r.Note("masked", "The files of the results that are masked above are gone. Make a call again to see its result.")
	}
	return session.Continue, errors.Join(err, r.Set(savedKey, nil))
}

// maskCold masks old results when the provider's cache has expired anyway, if that
// saves enough.
func (j *job) maskCold(ctx context.Context) error {
	items, saved := j.masks(j.plan(recentShare * 2))
	if saved < max(minMaskSaving, j.estimate/3) {
		return nil
	}
	j.why = "the provider's cache was cold anyway"
	return j.announced(ctx, func() error { return j.mask(items, ruleCold) })
}

// capResult holds any tool's result to its limit.
func (config Config) capResult(ctx context.Context, c *hame.Call, next hame.ToolFunc) (hame.Output, error) {
	out, err := next(ctx, c)
	if len(out.Text) > c.Limit+c.Limit/8 {
		out.Text = config.clip(c.Run, out.Text, c.Limit)
		out.Clipped = true
	}
	return out, err
}

// capTurn cuts a turn's results before the loop would, so that each cut names a file.
func (config Config) capTurn(_ context.Context, r *hame.Run) (session.Jump, error) {
	change := share.Turn(r.State(), config.KeepTools, func(whole string, most int) string { return config.clip(r, whole, most) })
	if change == nil {
		return session.Continue, nil
	}
	return session.Continue, r.Append(change)
}

// clip keeps the head and tail of whole, and says where the rest can be read.
func (config Config) clip(r *hame.Run, whole string, most int) string {
	if len(whole) <= most {
		return whole
	}
	rest := config.saveWhole(r, whole)
	if rest != "" {
		rest = "the whole is in " + rest
	}
	return text.Clip(whole, most, rest)
}

// saveWhole saves text where the model can read it, or returns "".
func (config Config) saveWhole(r *hame.Run, whole string) (path string) {
	if config.Host == nil || len(whole) > maxSpill {
		return ""
	}
	h := config.Host(r)
	dir, err := h.OpenDir(h.Dirs().Temp, true)
	if err != nil {
		return ""
	}
	defer dir.Close()
	name := strings.ToLower(rand.Text()[:7]) + ".txt"
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return ""
	}
	_, err = file.WriteString(whole)
	if errors.Join(err, file.Close()) != nil {
		return ""
	}
	return filepath.Join(h.Dirs().Temp, name)
}
