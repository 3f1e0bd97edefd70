package harness

import (
	"context"
	"errors"
	"testing"

	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
)

func TestADownloadHoldsUpOnlyThoseWhoWantThatModel(t *testing.T) {
	var models openModels
	large := llmtest.New()
	downloading := make(chan struct{})
	finish := make(chan struct{})
	go models.share(t.Context(), "large", func() (llm.Model, error) {
		close(downloading)
		<-finish
		return large, nil
	})
	<-downloading
	quick := func() (llm.Model, error) { return llmtest.New(), nil }
	if _, err := models.share(t.Context(), "hosted", quick); err != nil {
		t.Fatal(err)
	}
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := models.share(impatient, "large", quick); !errors.Is(err, context.Canceled) {
		t.Errorf("a waiter that gave up got %v", err)
	}
	close(finish)
	if got, _ := models.share(t.Context(), "large", quick); got != large {
		t.Error("the model was opened twice")
	}
}
