package server

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/hame/hame/internal/feature/undo"
	"github.com/hame/hame/internal/model/media"
	"github.com/hame/hame/internal/service"
	"github.com/hame/hame/session"
)

// message is a service.Message whose attachments are files.
type message struct {
	service.Message
	Files []struct {
		Name string `json:"name"`
		Data []byte `json:"data"`
	} `json:"attachments"`
}

func (m *message) read() (*service.Message, error) {
	if m == nil {
		return nil, nil
	}
	for _, file := range m.Files {
		part, err := media.Attachment(file.Name, file.Data)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", service.ErrUnusable, err)
		}
		m.Attachments = append(m.Attachments, part)
	}
	return &m.Message, nil
}

// replyWithSession answers a command with how its session stands.
func (s *Server) replyWithSession(x *exchange, status int, id string, err error) error {
	if err != nil {
		return err
	}
	standing, err := s.sessions.Get(x.ctx, id)
	return x.reply(status, standing, err)
}

func (s *Server) create(x *exchange) (err error) {
	var body struct {
		service.Create
		First *message `json:"message"`
	}
	if err := x.decode(&body); err != nil {
		return err
	}
	body.Message, err = body.First.read()
	if err != nil {
		return err
	}
	id, err := s.config.Service.Create(x.ctx, body.Create, x.key)
	return s.replyWithSession(x, http.StatusCreated, id, err)
}

func (s *Server) send(x *exchange) error {
	var body message
	if err := x.decode(&body); err != nil {
		return err
	}
	m, err := body.read()
	if err != nil {
		return err
	}
	return s.replyWithSession(x, http.StatusAccepted, x.id, s.config.Service.Send(x.ctx, x.id, *m, x.key))
}

func (s *Server) withdraw(x *exchange) error {
	var body session.Withdrawn
	if err := x.decode(&body); err != nil {
		return err
	}
	return s.replyWithSession(x, http.StatusOK, x.id, s.config.Service.Withdraw(x.ctx, x.id, body.Seq, x.key))
}

func (s *Server) answer(x *exchange) error {
	var body struct {
		ID string `json:"id"`
		session.Answer
	}
	if err := x.decode(&body); err != nil {
		return err
	}
	return s.replyWithSession(x, http.StatusAccepted, x.id, s.config.Service.Answer(x.ctx, x.id, body.ID, body.Answer, x.key))
}

func (s *Server) resume(x *exchange) error {
	return s.replyWithSession(x, http.StatusAccepted, x.id, s.config.Service.Resume(x.ctx, x.id, x.key))
}

func (s *Server) cancel(x *exchange) error {
	return s.replyWithSession(x, http.StatusOK, x.id, s.config.Service.Cancel(x.ctx, x.id, x.key))
}

func (s *Server) rewind(x *exchange) error {
	var body service.Rewind
	if err := x.decode(&body); err != nil {
		return err
	}
	plan, err := s.config.Service.Rewind(x.ctx, x.id, body, x.key)
	if errors.Is(err, service.ErrChanged) {
		return x.reply(http.StatusConflict, struct {
			problem
			Plan *undo.Plan `json:"plan"`
		}{problemOf(err), plan}, nil)
	}
	return x.reply(http.StatusOK, plan, err)
}

func (s *Server) changes(x *exchange) error {
	files, err := s.config.Service.Changes(x.ctx, x.id)
	return x.reply(http.StatusOK, files, err)
}
