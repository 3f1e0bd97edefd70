package guard

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

// repository asks git about a history. A query that fails finds nothing.
type repository struct {
	git func(input string, args ...string) ([]byte, error)
	dir string
}

func (g *Guard) repository(dir string) repository { return repository{g.config.Git, dir} }

func (r repository) run(input []string, args ...string) ([]byte, error) {
	var lines string
	if len(input) > 0 {
		lines = strings.Join(input, "\n") + "\n"
	}
	return r.git(lines, append([]string{"--git-dir=" + r.dir}, args...)...)
}

func (r repository) words(input []string, args ...string) ([]string, error) {
	out, err := r.run(input, args...)
	return strings.Fields(string(out)), err
}

// tips returns every commit that a ref, a reflog or a stash names.
func (r repository) tips() ([]string, error) {
	if !exists(r.dir + "/HEAD") {
		return nil, nil
	}
	return r.words(nil, "rev-list", "--ignore-missing", "--all", "--reflog", "--no-walk=unsorted")
}

// commits returns those that tips lead to and known do not, and that change one of paths.
func (r repository) commits(tips, known, paths []string) ([]string, error) {
	input := slices.Clone(tips)
	for _, id := range known {
		input = append(input, "^"+id)
	}
	return r.words(input, append([]string{"rev-list", "--ignore-missing", "--full-history", "--stdin", "--"}, paths...)...)
}

// version is a file as a commit has it. A deleted file's id is absent.
type version struct{ path, id string }

// versions returns what commits bring in, the latest first.
func (r repository) versions(commits, paths []string) (found []version, err error) {
	if len(commits) == 0 {
		return nil, nil
	}
	args := []string{"diff-tree", "--stdin", "-r", "-m", "--root", "-z", "--no-renames", "--no-commit-id", "--"}
	out, err := r.run(commits, append(args, paths...)...)
	fields := strings.Split(string(out), "\x00")
	for i := 0; i+1 < len(fields); i += 2 {
		// A record is ":mode mode id id status", then the path.
		record := strings.Fields(fields[i])
		if len(record) < 5 {
			continue
		}
		v := version{fields[i+1], record[3]}
		if record[4] == "D" {
			v.id = absent
		}
		found = append(found, v)
	}
	return found, err
}

// blobs returns the contents of those of ids that the repository has.
func (r repository) blobs(ids []string) (contents [][]byte) {
	out, _ := r.run(ids, "cat-file", "--batch")
	for len(out) > 0 {
		var header []byte
		header, out, _ = bytes.Cut(out, []byte("\n"))
		words := strings.Fields(string(header))
		if len(words) != 3 {
			continue
		}
		size, err := strconv.Atoi(words[2])
		if err != nil || size < 0 || size >= len(out) {
			break
		}
		contents = append(contents, out[:size])
		out = out[size+1:]
	}
	return contents
}
