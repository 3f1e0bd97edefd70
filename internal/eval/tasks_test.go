//go:build outside

package eval

import (
	"os/exec"
	"testing"
)

// The shipped tasks need python3. Each check must fail on the starting tree,
// and pass after the task's own solution.
func TestShippedTasksAreFairAndCanFail(t *testing.T) {
	tasks, err := Load("../../evals/tasks", nil)
	if err != nil || len(tasks) < 20 {
		t.Fatal(len(tasks), err)
	}
	for _, task := range tasks {
		t.Setenv("TMPDIR", t.TempDir())
		dir, err := task.SetUp()
		if err != nil {
			t.Fatal(err)
		}
		if passed, _, err := task.Check(t.Context(), dir, true); passed || err != nil {
			t.Errorf("%s passes untouched (%v)", task.Name, err)
		}
		if verifies(task, dir) {
			t.Errorf("%s passes its visible check untouched", task.Name)
		}
		solve := exec.Command("bash", "-e", task.Dir+"/solution.sh")
		if solve.Dir = dir; solve.Run() != nil {
			t.Errorf("%s: the solution fails", task.Name)
		}
		if !verifies(task, dir) {
			t.Errorf("%s fails its visible check when solved", task.Name)
		}
		if passed, output, err := task.Check(t.Context(), dir, true); !passed {
			t.Errorf("%s fails when solved: %s %v", task.Name, output, err)
		}
	}
}

func verifies(task Task, dir string) bool {
	check := exec.Command("bash", "-c", task.Verify)
	check.Dir = dir
	return check.Run() == nil
}
