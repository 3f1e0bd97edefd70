package main

import (
	"context"
	"errors"

	"github.com/hame/hame"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/workflow"
)

const maxDrafts = 3

type triage struct {
	Spam      bool     `json:"spam"`
	Questions []string `json:"questions" jsonschema:"Each question that the ticket asks"`
}

type brief struct {
	Ticket   string   `json:"ticket"`
	Findings []string `json:"findings"`
	Draft    string   `json:"last_draft,omitempty"`
	Fix      string   `json:"what_to_fix,omitempty"`
}

type review struct {
	Good bool   `json:"good"`
	Fix  string `json:"fix,omitempty"`
}

// support answers customers' tickets.
type support struct {
	model llm.Model
	// search finds an article of the help centre, and send mails the reply.
	search, send func(context.Context, string) (string, error)
}

func (s support) agent(system string) *hame.Agent {
	return &hame.Agent{Model: s.model, System: system}
}

// answer is the workflow. It is plain Go, and each workflow.* call is a step.
func (s support) answer(f *workflow.Flow, ticket string) (string, error) {
	// Routing is an if.
	sorted, err := workflow.Agent[triage](f, "triage", s.agent("Sort this support ticket."), ticket)
	if err != nil {
		return "", err
	}
	if sorted.Spam {
		return "dropped as spam", nil
	}

	// Fan-out: the questions are researched side by side.
	findings, err := workflow.Map(f, "research", sorted.Questions, s.research)
	if err != nil {
		return "", err
	}
	reply, err := s.write(f, brief{Ticket: ticket, Findings: findings})
	if err != nil {
		return "", err
	}

	// The workflow pauses here, for as long as it takes.
	answer, err := workflow.Approve(f, "approve", reply)
	if err != nil {
		return "", err
	}
	if !answer.Allow {
		return "not sent: " + answer.Text, nil
	}
	return workflow.Once(f, "send", s.send, reply)
}

func (s support) research(f *workflow.Flow, question string) (string, error) {
	article, err := workflow.Do(f, "search", s.search, question)
	if err != nil {
		return "", err
	}
	return workflow.Agent[string](f, "read", s.agent("Answer the question from the article."), question+"\n\n"+article)
}

// write is a review loop.
func (s support) write(f *workflow.Flow, task brief) (string, error) {
	for range maxDrafts {
		draft, err := workflow.Agent[string](f, "draft", s.agent("Write the reply to the customer."), task)
		if err != nil {
			return "", err
		}
		verdict, err := workflow.Agent[review](f, "review", s.agent("Review this reply to a customer."), draft)
		if err != nil || verdict.Good {
			return draft, err
		}
		task.Draft = draft
		task.Fix = verdict.Fix
	}
	return "", errors.New("no draft passed the review")
}
