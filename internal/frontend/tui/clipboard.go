package tui

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/hame/hame/internal/model/media"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/session"
)

const clipboardTime = 5 * time.Second

// pasteImage attaches the clipboard's image, which a terminal's own paste cannot carry.
func (m *model) pasteImage() {
	m.spawn(func() func() {
		image, err := clipboardImage(m.ctx)
		return func() {
			if err != nil {
				m.hint = text.Line(err.Error(), 200)
			} else {
				m.editor.Attach(image)
			}
		}
	})
}

// dropped attaches the images if their paths are all that was pasted, as when files
// are dropped on the window.
func (m *model) dropped(content string) bool {
	const longest = 4096
	if len(content) > longest {
		return false
	}
	paths := m.images(content)
	if len(paths) == 0 || len(paths) != len(words(content)) {
		return false
	}
	images, err := m.Attach(paths)
	for _, image := range images {
		m.editor.Attach(image)
		m.editor.Insert(" ")
	}
	return m.check(err)
}

func clipboardImage(ctx context.Context) (llm.Part, error) {
	readers := [][]string{{"wl-paste", "--type", "image/png"}, {"xclip", "-selection", "clipboard", "-t", "image/png", "-o"}}
	if runtime.GOOS == "darwin" {
		readers = [][]string{{"osascript", "-e", "the clipboard as «class PNGf»"}}
	}
	failure := errors.New("reading an image from the clipboard takes wl-paste or xclip; or give the image's path")
	for _, args := range readers {
		data, err := readProgram(ctx, args)
		if errors.Is(err, exec.ErrNotFound) {
			continue
		}
		if digits, ok := bytes.CutPrefix(data, []byte("«data PNGf")); ok {
			data, err = hex.AppendDecode(nil, bytes.TrimRight(digits, "»\n"))
		}
		if err == nil && media.Sniff(data) == llm.KindImage {
			return media.Part("the clipboard", data)
		}
		failure = errors.New("the clipboard holds no image; paste text with your terminal's own key")
	}
	return llm.Part{}, failure
}

func readProgram(ctx context.Context, args []string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, clipboardTime)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { out.Close() })()
	data, err := io.ReadAll(io.LimitReader(out, maxMessage))
	out.Close()
	return data, errors.Join(err, cmd.Wait())
}

// copyAnswer puts the model's last text on the clipboard, as it was written.
func (m *model) copyAnswer(string) {
	answer := lastAnswer(m.session.State())
	if answer == "" {
		m.note("There is no answer to copy yet.")
		return
	}
	size := text.Count(strings.Count(answer, "\n")+1, "line")
	m.spawn(func() func() {
		copied := writeClipboard(m.ctx, answer)
		return func() {
			if !m.Plain { // over SSH, this is the way to the user's own clipboard
				m.screen.Send(strings.TrimSuffix(ansi.SetSystemClipboard(answer), "\a") + "\x1b\\")
			}
			switch {
			case copied:
				m.note("Copied the last answer, " + size + ".")
			case m.Plain:
				m.log.Say(m.theme.Warn, "Nothing was copied: that takes pbcopy, wl-copy or xclip.")
			default:
				m.note("Asked the terminal to copy the last answer, " + size + ".")
			}
		}
	})
}

func lastAnswer(state *session.State) string {
	for _, item := range slices.Backward(state.Items) {
		if answer := strings.TrimSpace(item.Message.Text()); item.Source == session.SourceReply && answer != "" {
			return text.Safe(answer)
		}
	}
	return ""
}

func writeClipboard(ctx context.Context, content string) (done bool) {
	ctx, cancel := context.WithTimeout(ctx, clipboardTime)
	defer cancel()
	return slices.ContainsFunc([][]string{{"pbcopy"}, {"wl-copy"}, {"xclip", "-selection", "clipboard"}}, func(args []string) bool {
		cmd := exec.CommandContext(ctx, args[0], args[1:]...)
		cmd.Stdin = strings.NewReader(content)
		cmd.WaitDelay = time.Second
		return cmd.Run() == nil
	})
}
