package client

import (
	"context"
	"net/http"
)

// Apply says what to do with the changes in a session's worktree. Its zero value merges
// them into the project.
type Apply struct {
	// Branch commits them on a branch instead, named BranchName if that is set.
	Branch     bool   `json:"branch,omitempty"`
	BranchName string `json:"branch_name,omitempty"`
	// Undo takes the last apply back.
	Undo   bool `json:"undo,omitempty"`
	DryRun bool `json:"dry_run,omitempty"`
	// Plan, if set, is a dry run's. Nothing else is carried out.
	Plan string `json:"plan,omitempty"`
}

// Report says what an Apply did, or would do.
type Report struct {
	Plan      string       `json:"plan"`
	Applied   bool         `json:"applied"`
	Branch    string       `json:"branch"`
	Changes   []ReportFile `json:"changes"`
	Conflicts []ReportFile `json:"conflicts"`
}

// ReportFile is a change with its Status, or a conflict with its Reason.
type ReportFile struct {
	Path   string `json:"path"`
	Status string `json:"status"`
	Reason string `json:"reason"`
}

// Apply brings the work of a session or an attempt home. An *Error with the code "conflict"
// or "changed" has a Report, and nothing was changed.
func (c *Client) Apply(ctx context.Context, id string, a Apply) (report *Report, err error) {
	err = c.Do(ctx, http.MethodPost, path(id, "/apply"), a, &report)
	return report, err
}
