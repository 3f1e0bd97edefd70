package host

import (
	"os"
	"strconv"
	"strings"
)

func allProcesses() []int { return numbers(list("/proc")) }

func children(pid int) []int {
	tasks := "/proc/" + strconv.Itoa(pid) + "/task/"
	var all []int
	for _, task := range list(tasks) {
		text, _ := os.ReadFile(tasks + task + "/children")
		all = append(all, numbers(strings.Fields(string(text)))...)
	}
	return all
}

func list(path string) []string {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	return names
}

func numbers(words []string) []int {
	var all []int
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			all = append(all, n)
		}
	}
	return all
}
