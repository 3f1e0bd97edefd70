package llamacpp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Default names the first model of defaults that can be had.
const Default = "default"

const usualQuant = "Q4_K_M"

// defaults ends with safetensors, for mirrors of the hub that hold no GGUF files.
func defaults() []string {
	return []string{"Qwen/Qwen3-4B-GGUF", "ggml-org/SmolLM3-3B-GGUF", "HuggingFaceTB/SmolLM3-3B"}
}

// weights returns the path of a model's GGUF file, fetching it if need be.
func weights(ctx context.Context, name string, opts Options) (string, error) {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = filepath.Join(opts.Getenv("HOME"), rest)
	}
	// "local/models/a.gguf" may mean /models/a.gguf as well as ./models/a.gguf.
	for _, file := range []string{name, "/" + name} {
		if stat, err := os.Stat(file); err == nil && stat.Mode().IsRegular() && name != Default {
			return filepath.Abs(file)
		}
	}
	names := []string{name}
	if name == Default {
		names = defaults()
	} else if strings.HasSuffix(name, ".gguf") || !regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*(:\w[\w.-]*)?$`).MatchString(name) {
		return "", fmt.Errorf("%q is neither a file that exists nor a Hugging Face repository like OWNER/NAME or OWNER/NAME:%s", name, usualQuant)
	}
	for _, candidate := range names {
		if file := newRepository(candidate, opts).cached(); file != "" {
			if name == Default {
				opts.Notice("the local default is %s", candidate)
			}
			return file, nil
		}
	}
	if slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(opts.Getenv("HF_HUB_OFFLINE"))) {
		return "", fmt.Errorf("%s has not been downloaded, and HF_HUB_OFFLINE is set; unset it, or name a GGUF file", names[0])
	}
	for ; ; names = names[1:] {
		file, err := newRepository(names[0], opts).fetch(ctx)
		if !errors.Is(err, errRefused) || len(names) == 1 {
			return file, err
		}
		opts.Notice("the hub refused %s; trying %s", names[0], names[1])
	}
}

// cached returns the model's file if no download is needed.
func (r *repository) cached() string {
	if exists(r.converted()) {
		return r.converted()
	}
	commit, _ := os.ReadFile(filepath.Join(r.dir, "refs", "main")) // Without it nothing is found.
	snapshot := filepath.Join(r.dir, "snapshots", string(commit))
	var files []file
	for _, pattern := range []string{"*.gguf", "*/*.gguf"} {
		paths, _ := filepath.Glob(filepath.Join(snapshot, pattern)) // The patterns are valid.
		for _, full := range paths {
			if exists(full) && len(commit) > 0 {
				files = append(files, file{Path: strings.TrimPrefix(full, snapshot+"/")})
			}
		}
	}
	if chosen := chooseGGUF(files, r.quant); chosen != nil {
		return filepath.Join(snapshot, chosen[0].Path)
	}
	return ""
}

func (r *repository) fetch(ctx context.Context) (string, error) {
	files, err := r.list(ctx)
	if err != nil {
		return "", err
	}
	if chosen := chooseGGUF(files, r.quant); chosen != nil {
		snapshot, err := r.download(ctx, chosen)
		return filepath.Join(snapshot, chosen[0].Path), err
	}
	var ggufs []string
	var sources []file
	for _, f := range files {
		switch ext := path.Ext(f.Path); {
		case ext == ".gguf":
			ggufs = append(ggufs, f.Path)
		case !strings.Contains(f.Path, "/") && (ext == ".safetensors" || ext == ".json" || ext == ".jinja" || ext == ".model"):
			sources = append(sources, f)
		}
	}
	if ggufs != nil {
		return "", fmt.Errorf("%s has no %s model; it has %s", r.name, cmp.Or(r.quant, "whole"), strings.Join(ggufs, ", "))
	}
	if !slices.ContainsFunc(sources, func(f file) bool { return path.Ext(f.Path) == ".safetensors" }) {
		return "", fmt.Errorf("%s has neither GGUF nor safetensors weights; choose a repository whose name ends in -GGUF", r.name)
	}
	return r.converted(), r.convert(ctx, sources)
}

// chooseGGUF returns the file of a quantisation, or all the parts of one that
// is split. Without a wish, it takes the best trade of size and quality.
func chooseGGUF(files []file, quant string) []file {
	wishes := []string{quant}
	if quant == "" {
		wishes = []string{usualQuant, "Q4_K_S", "Q4_0", "Q5_K_M", "Q6_K", "Q8_0", ""}
	}
	split := regexp.MustCompile(`-\d{5}-of-(\d{5})\.gguf$`)
	for _, wish := range wishes {
		for _, f := range files {
			words := "-" + strings.NewReplacer(".", "-", "/", "-").Replace(strings.ToUpper(f.Path))
			if path.Ext(f.Path) != ".gguf" || strings.Contains(words, "MMPROJ") || wish != "" && !strings.Contains(words, "-"+strings.ToUpper(wish)+"-") {
				continue
			}
			found := split.FindStringSubmatch(f.Path)
			if found == nil {
				return []file{f}
			}
			stem := strings.TrimSuffix(f.Path, found[0])
			parts := slices.DeleteFunc(slices.Clone(files), func(part file) bool { return split.ReplaceAllString(part.Path, "") != stem })
			if fmt.Sprintf("%05d", len(parts)) == found[1] {
				slices.SortFunc(parts, func(a, b file) int { return strings.Compare(a.Path, b.Path) })
				return parts
			}
		}
	}
	return nil
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}
