package subagents_test

import (
	"context"
	"testing"

	"github.com/hame/hame"
	"github.com/hame/hame/dev/testkit"
	"github.com/hame/hame/internal/feature/subagents"
	"github.com/hame/hame/llm"
	"github.com/hame/hame/llm/llmtest"
	"github.com/hame/hame/session"
)

func openTeam(t *testing.T, team *subagents.Team, turns ...llmtest.Turn) *testkit.Session {
	team.OpenModel = func(context.Context, string) (llm.Model, error) { return nil, nil }
	team.Main = &hame.Agent{System: "Main.", Tools: []hame.Tool{team.Task()}, Gates: []hame.Gate{team}}
	return testkit.Open(t, team.Main, turns...)
}

func task(agent string) llmtest.Turn {
	return llmtest.Call("task", map[string]string{"agent": agent, "prompt": "Look."})
}

func TestASubagentHasItsOwnPromptAndSeesOnlyItsTask(t *testing.T) {
	team := &subagents.Team{Agents: []subagents.Agent{{Name: "critic", Prompt: "Find fault."}}}
	s := openTeam(t, team, task("nobody"), task("Critic"), llmtest.Say("Too long."), llmtest.Say("ok"))
	s.Prompt("Private words.", session.Done)
	child := s.Model.Requests()[2]
	testkit.InOrder(t, child.System, "Find fault.", "You are a subagent")
	testkit.Equal(t, []any{len(child.Messages), child.Messages[0].Text()}, "[1 Look.]")
	testkit.InOrder(t, s.Sent(), `no agent named "nobody". The agents are: critic`, "tool:Too long.")
}

func TestDepthAndNumberAreBounded(t *testing.T) {
	team := &subagents.Team{Limits: subagents.Limits{MaxDepth: 1, MaxTotal: 1}}
	s := openTeam(t, team, task(""), task(""), llmtest.Say("Alone."), task(""), llmtest.Say("ok"))
	s.Prompt("Go.", session.Done)
	testkit.InOrder(t, s.Model.Requests()[2].Messages[2].Text(), "only 1 deep")
	testkit.InOrder(t, s.Sent(), "tool:Alone.", "limit of 1 subagents")
}

func TestDelegateRunsTheSubagentInPlaceOfTheDefault(t *testing.T) {
	team := &subagents.Team{Delegate: func(_ *hame.Call, _ context.Context, _ *hame.Agent, prompt string) (hame.Output, error) {
		return hame.Output{Text: "elsewhere: " + prompt}, nil
	}}
	s := openTeam(t, team, task(""), llmtest.Say("ok"))
	s.Prompt("Go.", session.Done)
	testkit.InOrder(t, s.Sent(), "tool:elsewhere: Look.")
}
