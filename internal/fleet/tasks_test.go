package fleet

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hame/hame/session"
)

func TestTasksAreReadAsPeopleSaveThem(t *testing.T) {
	dir := t.TempDir()
	plain := `{"id":"7","prompt":"a","git":"./origin"}` + "\n" + `{"prompt":"b","dir":"."}` + "\n"
	messy := "\ufeff# two tasks\r\n" + `{"id": 7, "prompt": "a", "git": "./origin"},` + "\r\n\r\n// the second\r\n" + ` {"prompt": "b", "dir": "."}`
	_, want, _ := ReadTasks(strings.NewReader(plain), dir)
	tasks, digest, err := ReadTasks(strings.NewReader(messy), dir)
	if err != nil || digest != want || tasks[0].ID != "7" || tasks[0].Git != dir+"/origin" || tasks[1].ID != "2" || tasks[1].Dir != dir {
		t.Errorf("got %v, %s, %v", tasks, digest, err)
	}
}

func TestBadTasksAreNamedByLine(t *testing.T) {
	for line, want := range map[string]string{
		`{"promt":"a"}`:                                     `unknown field "promt"`,
		`[{"prompt":"a"}]`:                                  "a JSON array",
		`{"prompt":"a","ref":7}`:                            `"ref" must be a string`,
		`{"id":"b"}`:                                        `"prompt" is missing`,
		`{"prompt":"a"} {"prompt":"b"}`:                     "its own line",
		`{"prompt":"a","id":"../b"}`:                        `"id" must be`,
		`{"prompt":"a","id":"FIRST"}`:                       "line 1 has the id",
		`{"prompt":"a","git":"--upload-pack=x"}`:            "must be a URL",
		`{"prompt":"a","git":"https://u:p@example.com/r"}`:  "credential helper",
		`{"prompt":"a","git":"r","dir":"."}`:                "not both",
		`{"prompt":"a","dir":"missing"}`:                    "not a folder",
		`{"prompt":"a","schema":{"type":7}}`:                "schema",
		`{"prompt":"` + strings.Repeat("a", maxLine) + `"}`: "longer than",
	} {
		_, _, err := ReadTasks(strings.NewReader(`{"id":"first","prompt":"a"}`+"\n"+line), t.TempDir())
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "line 2: ") || !strings.Contains(got, want) {
			t.Errorf("%.50s: got %s, want %s", line, got, want)
		}
	}
}

func FuzzReadTasks(f *testing.F) {
	f.Add(`{"id":1,"prompt":"a","git":"b","ref":"c"},` + "\n#")
	f.Fuzz(func(t *testing.T, file string) {
		tasks, _, _ := ReadTasks(strings.NewReader(file), "/")
		for _, task := range tasks {
			if err := session.CheckID(task.ID); err != nil || task.Prompt == "" {
				t.Errorf("%+v: %v", task, err)
			}
		}
	})
}
