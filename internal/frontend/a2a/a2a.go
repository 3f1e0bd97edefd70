// Package a2a is the front end for other agents: A2A 1.0 over the same commands and
// events as every other.
package a2a

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"slices"
	"strconv"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/hame/hame/internal/inspect/narrate"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/internal/text"
	"github.com/hame/hame/session"
)

// Path takes JSON-RPC, and CardPath gives the card.
const (
	Path     = "/a2a"
	CardPath = a2asrv.WellKnownAgentCardPath
)

// Card returns the handler of the agent card, which holds nothing private.
func Card(version string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := "http://" + r.Host
		if r.Header.Get("X-Forwarded-Proto") == "https" {
			origin = "https://" + r.Host
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(&a2a.AgentCard{ // a reader that left needs no answer
			Name: "hame", Description: "A coding agent that reads, edits and runs code in a sandbox.", Version: version,
			SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(origin+Path, a2a.TransportProtocolJSONRPC)},
			Capabilities:        a2a.AgentCapabilities{Streaming: true},
			DefaultInputModes:   []string{"text/plain", "image/png", "image/jpeg", "application/pdf"}, DefaultOutputModes: []string{"text/plain"},
			Skills:               []a2a.AgentSkill{{ID: "code", Name: "Work on code", Description: "Does a task in the server's workspace.", Tags: []string{"code"}}},
			SecuritySchemes:      a2a.NamedSecuritySchemes{"token": a2a.HTTPAuthSecurityScheme{Scheme: "Bearer"}},
			SecurityRequirements: a2a.SecurityRequirementsOptions{{"token": {}}},
		})
	})
}

// Handler returns the JSON-RPC endpoint. Whoever mounts it checks the token, and bounds the body.
func Handler(commands service.Service, sessions service.Sessions) http.Handler {
	rpc := a2asrv.NewJSONRPCHandler(&handler{commands, sessions})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = text.CheckJSONSize("the body", body)
		}
		if err != nil {
			refuse(w, err)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		rpc.ServeHTTP(w, r)
	})
}

func refuse(w http.ResponseWriter, cause error) {
	const parseError = -32700
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{ // a reader that left needs no answer
		"jsonrpc": "2.0", "id": nil, "error": map[string]any{"code": parseError, "message": cause.Error()},
	})
}

type handler struct {
	commands service.Service
	sessions service.Sessions
}

func (h *handler) GetTask(ctx context.Context, req *a2a.GetTaskRequest) (*a2a.Task, error) {
	id, state, current, err := h.find(ctx, req.ID)
	if err != nil {
		return nil, err
	}
	return taskOf(id, state, current), nil
}

// ListTasks lists the latest task of each context.
func (h *handler) ListTasks(ctx context.Context, req *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	all, err := h.sessions.List(ctx)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(s session.Summary) bool {
		otherContext := req.ContextID != "" && s.ID != req.ContextID
		tooOld := req.StatusTimestampAfter != nil && s.Updated.Before(*req.StatusTimestampAfter)
		return otherContext || tooOld
	})
	page := &a2a.ListTasksResponse{Tasks: []*a2a.Task{}, TotalSize: len(all), PageSize: min(cmp.Or(max(req.PageSize, 0), 50), 100)}
	next, _ := strconv.Atoi(req.PageToken)
	for next = max(next, 0); next < len(all) && len(page.Tasks) < page.PageSize; next++ {
		state, err := session.Load(ctx, h.sessions.Store, all[next].ID)
		if err != nil || state.Run.Seq == 0 {
			continue
		}
		if task := taskOf(all[next].ID, state, true); req.Status == a2a.TaskStateUnspecified || req.Status == task.Status.State {
			page.Tasks = append(page.Tasks, task)
			if !req.IncludeArtifacts {
				task.Artifacts = nil
			}
		}
	}
	if next < len(all) {
		page.NextPageToken = strconv.Itoa(next)
	}
	return page, nil
}

func (h *handler) CancelTask(ctx context.Context, req *a2a.CancelTaskRequest) (*a2a.Task, error) {
	task, err := h.GetTask(ctx, &a2a.GetTaskRequest{ID: req.ID})
	if err != nil {
		return nil, err
	}
	if task.Status.State.Terminal() {
		return nil, a2a.ErrTaskNotCancelable
	}
	if err := h.commands.Cancel(ctx, task.ContextID, ""); err != nil {
		return nil, err
	}
	return h.GetTask(ctx, &a2a.GetTaskRequest{ID: req.ID})
}

func (h *handler) SendMessage(ctx context.Context, req *a2a.SendMessageRequest) (a2a.SendMessageResult, error) {
	id, err := h.send(ctx, req.Message)
	if err != nil {
		return nil, err
	}
	if req.Config == nil || !req.Config.ReturnImmediately {
		for _, err := range h.follow(ctx, id) {
			if err != nil {
				return nil, err
			}
		}
	}
	return h.GetTask(ctx, &a2a.GetTaskRequest{ID: id})
}

func (h *handler) SendStreamingMessage(ctx context.Context, req *a2a.SendMessageRequest) iter.Seq2[a2a.Event, error] {
	id, err := h.send(ctx, req.Message)
	if err != nil {
		return func(yield func(a2a.Event, error) bool) { yield(nil, err) }
	}
	return h.follow(ctx, id)
}

func (h *handler) SubscribeToTask(ctx context.Context, req *a2a.SubscribeToTaskRequest) iter.Seq2[a2a.Event, error] {
	return h.follow(ctx, req.ID)
}

// follow yields the task, each call as it is made, and its end or its question.
func (h *handler) follow(ctx context.Context, id a2a.TaskID) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		name, state, current, err := h.find(ctx, id)
		if err != nil {
			yield(nil, err)
			return
		}
		task := taskOf(name, state, current)
		if !yield(task, nil) || task.Status.State != a2a.TaskStateWorking {
			return
		}
		for e, err := range session.Watch(ctx, h.sessions.Store, name, state.Seq) {
			if err == nil {
				task, err = h.after(ctx, task, e)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, artifact := range task.Artifacts {
				if !yield(&a2a.TaskArtifactUpdateEvent{TaskID: id, ContextID: name, Artifact: artifact, LastChunk: true}, nil) {
					return
				}
			}
			over := task.Status.State != a2a.TaskStateWorking
			if !over && task.Status.Message == nil {
				continue
			}
			update := &a2a.TaskStatusUpdateEvent{TaskID: id, ContextID: name, Status: task.Status}
			if !yield(update, nil) || over {
				return
			}
		}
	}
}

// after returns the task as an event leaves it.
func (h *handler) after(ctx context.Context, task *a2a.Task, e session.Event) (*a2a.Task, error) {
	next := &a2a.Task{ID: task.ID, ContextID: task.ContextID, Status: a2a.TaskStatus{State: a2a.TaskStateWorking, Timestamp: &e.Time}}
	switch d := e.Data.(type) {
	case *session.Decided:
		if d.Verdict == session.Allow {
			next.Status.Message = a2a.NewMessageForTask(a2a.MessageRoleAgent, task, a2a.NewTextPart(narrate.Call(d.Tool, d.Args)))
		}
	case *session.Asked:
		if d.Live {
			return h.GetTask(ctx, &a2a.GetTaskRequest{ID: task.ID})
		}
	case *session.Ended, *session.Rewound:
		return h.GetTask(ctx, &a2a.GetTaskRequest{ID: task.ID})
	}
	return next, nil
}

func (*handler) GetTaskPushConfig(context.Context, *a2a.GetTaskPushConfigRequest) (*a2a.PushConfig, error) {
	return nil, a2a.ErrPushNotificationNotSupported
}

func (*handler) ListTaskPushConfigs(context.Context, *a2a.ListTaskPushConfigRequest) (*a2a.ListTaskPushConfigResponse, error) {
	return nil, a2a.ErrPushNotificationNotSupported
}

func (*handler) CreateTaskPushConfig(context.Context, *a2a.PushConfig) (*a2a.PushConfig, error) {
	return nil, a2a.ErrPushNotificationNotSupported
}

func (*handler) DeleteTaskPushConfig(context.Context, *a2a.DeleteTaskPushConfigRequest) error {
	return a2a.ErrPushNotificationNotSupported
}

func (*handler) GetExtendedAgentCard(context.Context, *a2a.GetExtendedAgentCardRequest) (*a2a.AgentCard, error) {
	return nil, a2a.ErrExtendedCardNotConfigured
}
